/* profile.h: a guarded run that counts what each access costs, and how full each warp is. */
#pragma once

#include "launch/harness.h"

typedef struct {
    Findings findings;
    RuntimeTraffic *traffic; /* by a finding's slot */
    RuntimeVisits *visits;   /* by basic block */
} Profile;

/* `profile` starts zeroed, and the caller frees it either way. */
bool profile_run(Harness *harness, const Call *call, const Geometry *geometry, double timeout,
                 Profile *profile, Error *err);
void profile_free(Profile *profile);
