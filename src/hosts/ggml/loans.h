/* Memory that ggml's CPU backend is about to write in place, though it is the device's.
 *
 * The scheduler arranges that when a node is tied to the CPU, by weights or by its neighbours, and
 * its root is not. The CPU then follows the root's address. So from one graph of a backend to its
 * next, the pages behind that address are opened and hold a copy of the root.
 *
 * All of this needs the engine's lock. */
#pragma once

#include "host.h"

struct engine;
struct loan;

/* After a split: lends what the CPU writes anywhere in the split's whole graph, and says whether
 * that was anything. Failures are logged. */
clatch_status loans_lend(struct engine *engine, ggml_backend_t lender,
                         const struct ggml_cgraph *split, bool *lent);

/* The first comes before a transfer on a loan's buffer, and the second after one that changed it.
 */
typedef void loan_action(struct engine *engine, const struct loan *loan);
loan_action loan_collect, loan_refresh;

/* `holder` is a lender or a buffer. The second takes the CPU's writes to the device, and closes the
 * pages. */
void loans_apply(struct engine *engine, const void *holder, loan_action *action);
void loans_end(struct engine *engine, const void *holder);
