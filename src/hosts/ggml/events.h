/* ggml's events, with which its scheduler keeps several devices busy at once. */
#pragma once

#include "host.h"

ggml_backend_event_t event_create(ggml_backend_dev_t device);
void event_release(ggml_backend_dev_t device, ggml_backend_event_t event);
void event_synchronize(ggml_backend_dev_t device, ggml_backend_event_t event);

void event_record(ggml_backend_t backend, ggml_backend_event_t event);
void event_wait(ggml_backend_t backend, ggml_backend_event_t event);
