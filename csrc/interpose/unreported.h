/* At exit, finds constructs that ran and that nothing reported, and says why. That may begin a recording. */
#pragma once

void explain_unreported(void);
