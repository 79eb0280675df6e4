/* A stream runs work in order. Ops enqueue on it and return; only reading and waiting block.
 * The CPU device finishes each op before the call returns. Streams are independent of each
 * other until an event orders them. */
#ifndef CLATCH_STREAM_H
#define CLATCH_STREAM_H

#include <clatch/device.h>

typedef struct clatch_stream clatch_stream;

/* A point in one stream's work. */
typedef struct clatch_event clatch_event;

/* A stream of its own for each thread lets them enqueue without taking turns. */
CLATCH_API clatch_status clatch_stream_create(clatch_device *device, clatch_stream **stream);

/* The same, for a stream whose events can be timed. That may slow its launches. */
CLATCH_API clatch_status clatch_stream_create_timed(clatch_device *device, clatch_stream **stream);

/* Waits for the stream's work, unless a graph still keeps the stream alive. */
CLATCH_API void clatch_stream_release(clatch_stream *stream);

/* The device that the stream's work runs on. */
CLATCH_API clatch_device *clatch_stream_device(const clatch_stream *stream);

/* Blocks until all enqueued work is done, and reports a failure of that work. */
CLATCH_API clatch_status clatch_stream_synchronize(clatch_stream *stream);

/* Makes an event that completes when the work enqueued so far has. */
CLATCH_API clatch_status clatch_stream_record_event(clatch_stream *stream, clatch_event **event);

/* Makes later work wait for the event. It may block if the event is from a device that
 * shares no OpenCL context with the stream's. If that device fails, this one's work does too. */
CLATCH_API clatch_status clatch_stream_wait_event(clatch_stream *stream, clatch_event *event);

/* Blocks until the event completes. */
CLATCH_API clatch_status clatch_event_synchronize(clatch_event *event);

/* Sets `*done` to 1 or 0, without blocking. */
CLATCH_API clatch_status clatch_event_query(clatch_event *event, int *done);

/* Waits for two events of one device's timed streams, and gives the time from one to the other. */
CLATCH_API clatch_status clatch_event_elapsed(clatch_event *start, clatch_event *end,
                                              double *seconds);

/* Streams that wait for the event still do. */
CLATCH_API void clatch_event_release(clatch_event *event);

#endif
