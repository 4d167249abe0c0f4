namespace ns { struct P { float x, y; } p; enum E { A = 1 }; }
__constant__ float w[3] = {1, 2, 3};
typedef unsigned (*Fn)(int);
using namespace ns;
