/* brackets.h: pairing the brackets among C++ tokens: () [] {} and a template's <>. */
#pragma once

#include "cxx/lexer.h"

/* Sets the `span` of each bracket that has a partner, and returns how many braces stay open.
 * A < counts as a bracket if it follows a name and a > closes it within its statement. If several
 * branches of an #if open or close the same bracket, the first of those branches counts. */
size_t cxx_pair_brackets(CxxToken *tokens, size_t count);
