/* abi.h: what the host, instrumented code and the device runtime agree on. It is both C and CUDA,
 * so addresses are integers. Zeroed memory is the empty state of every struct here. */
#pragma once

typedef unsigned long long RuntimeWide;

/* An origin says which region a pointer came from. Its low bits are the region's number. For a
 * local variable, the high word holds the variable's address in the local window. */
enum {
    ORIGIN_UNKNOWN,
    ORIGIN_MIXED,   /* made from pointers into two regions: unknown, and it stays so */
    ORIGIN_TRUSTED, /* the kernel's own parameters */
    ORIGIN_STACK,   /* local memory, where the variable is unknown */
    ORIGIN_FIRST_PARAM,
    ORIGIN_NUMBER_MASK = 0xffffff,
    /* Found from the pointer's value, which may have strayed here from a neighbouring region. */
    ORIGIN_GUESSED = 1 << 24,
};

/* An access is one word: its size, the log of its alignment, these flags, and its site. */
enum {
    ACCESS_SIZE_MASK = 0x3f,
    ACCESS_ALIGN_SHIFT = 6,
    ACCESS_ALIGN_MASK = 7,
    ACCESS_READS = 1 << 9,
    ACCESS_WRITES = 1 << 10,
    ACCESS_ATOMIC = 1 << 11,
    ACCESS_VOLATILE = 1 << 12,
    ACCESS_PADDING = 1 << 13, /* some of the bytes that it reads are not used */
    ACCESS_IN_HEADER = 1 << 14,
    ACCESS_SITE_SHIFT = 16,
};

/* A context is one word: an index into the table of source lines, below a hash of the calls that
 * led there. */
enum { CONTEXT_LINE_BITS = 11, CONTEXT_LINE_MASK = (1 << CONTEXT_LINE_BITS) - 1 };

typedef enum { MEMORY_NONE, MEMORY_GLOBAL, MEMORY_SHARED, MEMORY_LOCAL } RuntimeMemory;

typedef struct {
    RuntimeWide base, size; /* a generic address; the kernel supplies those of shared memory */
    RuntimeWide pitch, row_bytes;   /* 0 unless rows are padded */
    RuntimeWide written;            /* a byte for each element, while some are unwritten */
    RuntimeWide granules, elements; /* check's shadow; of shared memory, one for each block */
    unsigned memory;
    unsigned element_shift, granule_shift; /* logs of their sizes */
    unsigned canonical;                    /* of the regions that are this same memory */
    unsigned is_traced;
    unsigned unused;
} RuntimeRegion;

/* The inline test of an access through a kernel's pointer parameter. A size of 0 sends every access
 * to the runtime. */
typedef struct {
    RuntimeWide base, read_size, write_size, written;
} RuntimeFastRegion;

/* A large grid runs in waves, each a box of its blocks. */
typedef struct {
    unsigned first_block[3], grid[3];
} RuntimeWave;

/* Columns: id, the name that Lua sees. */
#define RUNTIME_FINDINGS(X)             \
    X(OUT_OF_BOUNDS, "out-of-bounds")   \
    X(MISALIGNED, "misaligned")         \
    X(ASSERT, "assert")                 \
    X(TRAP, "trap")                     \
    X(STACK_OVERFLOW, "stack-overflow") \
    X(STOPPED, "stopped")               \
    X(GAVE_UP, "gave-up")               \
    X(UNINITIALIZED, "uninitialized")   \
    X(RACE, "race")                     \
    X(DIVERGENCE, "barrier-divergence") \
    X(RIVAL, "rival")                   \
    X(TRUSTED_FENCE, "trusted-fence")   \
    X(OUT_OF_TIME, "out-of-time")       \
    X(NEEDS_SHADOW, "needs-shadow")     \
    X(TRACE, "trace")                   \
    X(TRAFFIC, "traffic")

#define AS_RUNTIME_FINDING(id, name) FINDING_##id,
typedef enum { FINDING_NONE, RUNTIME_FINDINGS(AS_RUNTIME_FINDING) } RuntimeFindingKind;

/* Findings are grouped by a key, of these fields from the top: kind (8 bits), line (12), variant
 * (20) and region (24). */
enum { KEY_KIND_SHIFT = 56, KEY_LINE_SHIFT = 44, KEY_VARIANT_SHIFT = 24 };

/* A signed value is kept in an unsigned word, so that its maximum can start from zero: as
 * value ^ RUNTIME_BIAS for the highest, and the complement of that for the lowest. */
#define RUNTIME_BIAS (1ULL << 63)

typedef struct {
    RuntimeWide lowest, highest;
} RuntimeRange;

typedef struct {
    RuntimeWide key;
    RuntimeWide count;
    RuntimeRange offsets;
    RuntimeRange threads[3]; /* of a trace: the index within the whole grid, by axis */

    /* The example, from the lowest thread. Threads are numbered through the grid, with each block
     * padded to whole warps. */
    RuntimeWide best_rank, rank; /* the complement of a thread's number */
    long long offset;            /* in bytes; or an address, outside any region */
    unsigned access, detail;
    unsigned lock;
    unsigned slot; /* its place in the table, which the host fills in */
} RuntimeFinding;

enum { RUNTIME_FINDING_SLOTS = 1024, RUNTIME_TRACE_SLOTS = 64, RUNTIME_WATCHES = 16 };

/* What one thread did at one traced site. */
typedef struct {
    long long first, last;
    RuntimeWide count;
} RuntimeSample;

/* The blocks that are traced: along each axis, the first three and the last. */
enum { RUNTIME_SAMPLED_BLOCKS = 4 };

/* A write that is in a race, whose other side is wanted. */
typedef struct {
    long long offset;
    RuntimeWide thread;
    unsigned region, size, time;
    unsigned barrier_time, sync_time; /* noted when the write happens */
    unsigned unused;
} RuntimeWatch;

/* When a byte, or a few, was last written and read. */
typedef struct {
    RuntimeWide write, reads;
} RuntimeGranule;

typedef struct {
    unsigned atomic_writer; /* 1 + a thread */
    unsigned marks;
} RuntimeElement;

/* Fences order accesses within a block, or over the device. */
enum { SCOPE_BLOCK, SCOPE_DEVICE, RUNTIME_SCOPES };

/* Times are Lamport clocks, which move on at each barrier, __syncwarp and fence. */
typedef struct {
    unsigned time;
    unsigned barrier_time, sync_time, whole_warp_time; /* of the latest of each */
    unsigned barriers;
    unsigned fence_time[RUNTIME_SCOPES], released[RUNTIME_SCOPES];
} RuntimeThread;

/* Pairs alternate from barrier to barrier, since no thread gets two ahead of another. */
typedef struct {
    RuntimeWide highest_site[2], lowest_site[2];
    unsigned latest_time[2];
    unsigned has_fenced[RUNTIME_SCOPES], released[RUNTIME_SCOPES];
    unsigned has_acquired, unused;
} RuntimeBlock;

#define RUNTIME_MAX_CHECKED_THREADS ((1ULL << 31) - 2)

/* What check learns of one array's elements. Offsets count elements, without padding. */
typedef struct {
    RuntimeWide untouched, unwritten;
    RuntimeRange unwritten_offsets;
} RuntimeCoverage;

/* What a profile counts of one line's accesses to one region. A request is one warp's. It takes
 * sectors of global memory, or turns at the banks of shared memory. */
typedef struct {
    RuntimeWide requests;
    RuntimeWide asked_bytes, needed_bytes; /* by each lane; and without the repeats in a warp */
    RuntimeWide taken, fewest;
} RuntimeTraffic;

typedef struct {
    RuntimeWide warps, lanes;
} RuntimeVisits;

enum { RUNTIME_COUNTER_COPIES = 32 };

/* In host memory that the device can reach. */
typedef struct {
    unsigned stop, has_findings;
} RuntimeMailbox;

typedef struct {
    RuntimeWave wave;
    RuntimeWide mailbox, regions, findings;
    unsigned region_count;
    unsigned allows_unknown; /* the kernel has memory of its own, from malloc */
    unsigned stack_reach;    /* how far from the kernel's frame its callees' can lie */

    unsigned has_fences;
    unsigned is_inquiry; /* the run gathers evidence, and leaves the shadow alone */
    unsigned watch_count;
    unsigned
        reserved_shared; /* bytes at the start of shared memory that are the toolkit's to use */
    unsigned stopped;
    RuntimeWide threads, blocks,
        lanes_known; /* by place in the wave; 0 where nothing synchronises */
    RuntimeWide watches, traces, samples;
    RuntimeWide traffic, visits;

    RuntimeWide next_poll;
} RuntimeState;
