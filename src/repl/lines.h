/* lines.h: moving about in an entry of several lines, which Readline takes for one long line. */
#pragma once

/* Call this once, before Readline starts. */
void lines_install(void);
