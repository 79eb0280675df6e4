/* The one context of the process. It is never released, since the host's tensors may outlive its
 * sessions and its registration of this library. */
#pragma once

#include "host.h"

/* Makes the context, unless an earlier call did. All other functions need it. */
OrtStatus *engine_start(void);

clatch_context *engine_context(void);
clatch_device *engine_cpu(void);

/* The device of a session that names none. In strict mode there may be none. */
clatch_status engine_default_device(clatch_device **device);

/* A stream that never records, for transfers and for work that is finished at once. */
clatch_stream *engine_stream(const clatch_device *device);
