/* modes.h: gives the terminal its modes back if the shell ends while Readline has changed them. */
#pragma once

/* These come before and after the reading of a line. */
void modes_protect(void);
void modes_release(void);
