#pragma once

#define GRIDSH_VERSION "0.2"
