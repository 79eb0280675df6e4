/* Stands in for a driver, to show what the plugin would launch. It compiles and runs nothing, and
 * takes every self-test that reaches its target to pass. */
#pragma once

#include "opencl/targets/targets.h"
#include "vendor_gpus.h"

extern struct posing {
    /* If not NULL, it gets the source of variant N as N.cl, with its options in the first line. */
    const char *folder;
    bool wants_chains;
    /* How each race ends. With NULL all are won. */
    double (*gain_of)(const struct target *target);
    int races;
    /* The plugin has warned, or a task has not reached its kernel. */
    bool has_failed;
} posing;

extern clatch_backend_device card;
extern const clatch_backend_config posed_config;
extern clatch_cl_api posed_api;
extern clatch_memory *const somewhere;

/* Prints the message. */
void note_failure(const char *message);

/* Makes the card by running the plugin's detection on the GPU's answers. */
clatch_status describe_gpu(const struct vendor_gpu *gpu);

/* Gives the card its default sizes, and its tiers up to that one. */
void allow_tiers(enum tier highest);
void show_self_tests(void);
void stop_posing(void);

/* Prints the task's launches. `kernel` is one that must be among them, or NULL. */
void expect(const char *kernel, clatch_task task);
