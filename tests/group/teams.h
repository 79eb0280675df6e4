/* The groups under test, and the parts of the suite. */
#pragma once

#include "ops/groups.h"

#define MAX_MEMBERS 3

struct team {
    const char *name;
    clatch_group *group;
    size_t member_count;
    /* On the device that holds the tensors. */
    clatch_stream *home;
    /* Every member reaches the home device's memory. */
    bool shares_memory;
    /* Several do so through sub-buffers. */
    bool shares_buffers;
};

extern struct team teams[];
extern int team_count;

/* Opens the teams of a run: "cpu", "sub-devices", "devices" or "platforms". False for another name.
 * Without the devices it calls skip_or_fail. */
bool teams_open(const char *run);
void teams_close(void);

/* Moves the cases to the team's home device. */
const struct team *team_use(int index);

/* Fixes the shares of every kind of work, or with NULL leaves them to measurement. */
void team_set_shares(const struct team *team, const double *weights);

uint64_t team_bytes_copied(const struct team *team);

/* Adds a test that runs once for each team, whose index is `_i`. */
#define ADD_TEAM_TEST(suite, test) \
    tcase_add_loop_test(suite_add_checked_case((suite), #test), (test), 0, team_count)

void add_split_tests(Suite *suite);
void add_share_tests(Suite *suite);
void add_copy_tests(Suite *suite);
void add_refusal_tests(Suite *suite);
