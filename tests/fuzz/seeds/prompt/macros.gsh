#define N (1 << 4) * 2.0f
#if defined(N) && N > 3
constexpr int M = sizeof(int) ? (int)N % 3 : 'a';
#else
#undef N
#endif
