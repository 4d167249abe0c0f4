/* keys.h: the keys on their way from the terminal to Readline. Each line end arrives as one key,
 * and a long paste is taken from the terminal whole. */
#pragma once

#include <stdbool.h>

void keys_install(void);
/* Gives Readline the next key. One must be held, or the terminal must have one. */
void keys_pass_on(void);
/* Whether part of a paste has left the terminal, and has yet to reach Readline. */
bool keys_are_held(void);
void keys_drop_held(void);
