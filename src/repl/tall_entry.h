/* tall_entry.h: showing an entry that is taller than the terminal. Readline cannot move the cursor
 * above the screen, so it is given only the rows around the cursor. */
#pragma once

/* Calls `edit`, which hands Readline a key. */
void tall_entry_follow(void (*edit)(void));
/* Once the editing is over, writes out a tall entry in place of the rows that were in sight. */
void tall_entry_finish(void);
