/* abi.h: what the host, instrumented code and the device runtime agree on. It is both C and CUDA,
 * so addresses are integers. Zeroed memory is the empty state of every struct here. */
#pragma once

typedef unsigned long long RuntimeWide;

#ifdef __CUDACC__
#define RUNTIME_INLINE static __device__ __forceinline__
#else
#define RUNTIME_INLINE static inline
#endif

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

/* An access is one word: its size, the log of its alignment, and these flags. */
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
    ACCESS_ENDS_IN_PADDING = 1 << 15, /* padding fills it from its size to its alignment */
    ACCESS_BLOCK_SCOPE = 1 << 16,     /* it is atomic only within its block */
    ACCESS_UNCACHED = 1 << 17,        /* a plain load that goes past the multiprocessor's cache */
    ACCESS_DISCARDED = 1 << 18,       /* what it reads tells its thread nothing of others */
    ACCESS_TESTED = 1 << 19,          /* it decides a branch; an atomic, by equality or a wait */
    ACCESS_WAITS = 1 << 20,           /* a loop repeats it until it reads the right value */
    ACCESS_EXTREMUM = 1 << 21,        /* atomicMax or atomicMin */
    ACCESS_QUIET = 1 << 22,           /* a read that cannot be part of a race */
    ACCESS_ASYNC = 1 << 23,           /* the store of a `cp.async` */
    ACCESS_OF_SHARED = 1 << 27, /* it can reach only shared memory, wherever its pointer is from */
    ACCESS_GUESSED = 1 << 28,   /* its region was found from its address */
    ACCESS_INDEXED = 1 << 29, /* its address may be any distance from the pointer that was loaded */
};

RUNTIME_INLINE unsigned access_uses_value(unsigned access)
{
    return (access & (ACCESS_READS | ACCESS_PADDING)) == ACCESS_READS;
}

/* Whether a thread can learn from this access that another has finished something. */
RUNTIME_INLINE unsigned access_may_acquire(unsigned access)
{
    return (access & (ACCESS_READS | ACCESS_DISCARDED)) == ACCESS_READS &&
           access & (ACCESS_ATOMIC | ACCESS_VOLATILE);
}

/* A context is one word: an index into the table of source lines, below a hash of the calls that
 * led there. The context of an access has the number of its site in place of the hash. */
enum { CONTEXT_LINE_BITS = 11, CONTEXT_LINE_MASK = (1 << CONTEXT_LINE_BITS) - 1 };

typedef enum { MEMORY_NONE, MEMORY_GLOBAL, MEMORY_SHARED, MEMORY_LOCAL } RuntimeMemory;

/* A granule's word of shadow has fields of a fixed size, then an epoch, a line and a thread. The
 * epoch gets the bits that are left, and counts barriers above warp syncs. */
enum { RUNTIME_USER_BITS = 10, RUNTIME_FIXED_BITS = 15 + RUNTIME_USER_BITS };
/* One of these bits is set once the granule has been given a value. */
enum { RUNTIME_SET_MASK = 3 };

typedef struct {
    unsigned char epoch_bits, warp_sync_bits, line_bits, unused;
} RuntimeLayout;

enum { RUNTIME_MOST_NAMES = 15 };

typedef struct {
    RuntimeWide base, size; /* a generic address; the kernel supplies those of shared memory */
    RuntimeWide pitch, row_bytes; /* 0 unless rows are padded */
    RuntimeWide written;          /* a byte for each element, while some are unwritten */
    /* check's shadow: 8 bytes for each granule and 4 for each element. Shared memory has them for
     * each block. */
    RuntimeWide granules, marks;
    RuntimeWide suspects; /* a bit for each granule that has seen a conflict */
    RuntimeWide names;  /* 4 bytes for each granule, where several extern arrays are this memory */
    RuntimeWide copies; /* 8 bytes for each granule of shared memory, if copies are followed */
    /* From `first_sorted` on, these fields together list those regions by rising address. */
    RuntimeWide by_address;
    RuntimeLayout layout;
    unsigned name; /* which of those arrays this region is, from 1; or 0 */
    unsigned memory;
    unsigned element_shift, granule_shift; /* logs of their sizes */
    unsigned canonical;                    /* one region, chosen among aliases of this memory */
    unsigned is_traced, is_variable, is_constant;
    unsigned is_simple; /* a sound access needs nothing but its word of shadow */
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
    X(BAD_INDEX, "out-of-bounds")       \
    X(MISALIGNED, "misaligned")         \
    X(BAD_TILE, "misaligned")           \
    X(MISSING_WAIT, "missing-wait")     \
    X(DOUBTFUL_WAIT, "doubtful-wait")   \
    X(ASSERT, "assert")                 \
    X(TRAP, "trap")                     \
    X(GRID_SYNC, "not-cooperative")     \
    X(BAD_TEXTURE, "bad-texture")       \
    X(STACK_OVERFLOW, "stack-overflow") \
    X(STOPPED, "stopped")               \
    X(GAVE_UP, "gave-up")               \
    X(UNINITIALIZED, "uninitialized")   \
    X(UNSET_VALUE, "unset-value")       \
    X(RACE, "race")                     \
    X(SHARED_ALIAS, "shared-alias")     \
    X(DIVERGENCE, "barrier-divergence") \
    X(BAD_MEETING, "bad-meeting")       \
    X(MISSED_LANES, "missed-lanes")     \
    X(OTHER_SIDE, "other-side")         \
    X(LOST_ORIGIN, "lost-origin")       \
    X(LOST_LOCAL, "lost-local")         \
    X(NEW_SUSPECT, "new-suspect")       \
    X(NEEDS_JOURNAL, "needs-journal")   \
    X(NEEDS_SHADOW, "needs-shadow")     \
    X(NEEDS_MARKS, "needs-marks")       \
    X(TRACE, "trace")                   \
    X(TRAFFIC, "traffic")

#define AS_RUNTIME_FINDING(id, name) FINDING_##id,
typedef enum { FINDING_NONE, RUNTIME_FINDINGS(AS_RUNTIME_FINDING) } RuntimeFindingKind;

/* Findings are grouped by a key, of these fields from the top: kind (8 bits), line (12), variant
 * (20) and region (24). */
enum { KEY_KIND_SHIFT = 56, KEY_LINE_SHIFT = 44, KEY_VARIANT_SHIFT = 24 };
enum { KEY_VARIANT_MASK = (1 << (KEY_LINE_SHIFT - KEY_VARIANT_SHIFT)) - 1 };
/* The variant of a bad index has the place of its subscript, above a bit each for reads and writes.
 */
enum { SUBSCRIPT_SHIFT = 2 };

/* The variants of a bad meeting. Its offset is the mask, the barrier's count of threads, or a
 * thread that has missed grid.sync(). Its detail is a lane, below the source line at which that
 * lane waits.
 *
 * Columns: id, the name that Lua sees. */
#define MEETING_FAULTS(X)                 \
    X(OUTSIDE_MASK, "outside-mask")       \
    X(LANE_AT_BARRIER, "lane-at-barrier") \
    X(LANE_ELSEWHERE, "lane-elsewhere")   \
    X(OTHER_MASK, "other-mask")           \
    X(PART_OF_WARP, "part-of-warp")       \
    X(OTHER_TILE, "other-tile")           \
    X(OTHER_STRIDE, "other-stride")       \
    X(PART_OF_GRID, "part-of-grid")       \
    X(BARRIER_COUNT, "barrier-count")

/* For a call of the tensor cores, the offset is the lanes that make it alike, and the variant also
 * has its PtxWarpCall times MEETING_FAULT_COUNT. */
#define AS_MEETING_FAULT(id, name) MEETING_##id,
typedef enum { MEETING_FAULTS(AS_MEETING_FAULT) MEETING_FAULT_COUNT } MeetingFault;
enum { MEETING_LINE_SHIFT = 5 };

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
    RuntimeRange threads[3]; /* of a trace: the index within the grid. Of a bad index: its values */

    /* The example, from the lowest thread. Threads are numbered through the grid, with each block
     * padded to whole warps. */
    RuntimeWide best_rank, rank; /* the complement of a thread's number */
    long long offset;            /* in bytes; or an address, outside any region */
    RuntimeWide detail;
    unsigned access;
    unsigned lock;
    unsigned slot; /* its place in the table, which the host fills in */
    unsigned unused;
} RuntimeFinding;

/* The detail of one side of a race: its line, and when it happened, as RuntimeWatch wants it. */
enum { DETAIL_LEVELS_SHIFT = 16, DETAIL_EPOCH_SHIFT = 32 };

RUNTIME_INLINE RuntimeWide race_detail(unsigned epoch, unsigned levels, unsigned line)
{
    return (RuntimeWide)epoch << DETAIL_EPOCH_SHIFT | levels << DETAIL_LEVELS_SHIFT | line;
}

enum { RUNTIME_FINDING_SLOTS = 1024, RUNTIME_TRACE_SLOTS = 64, RUNTIME_WATCHES = 16 };

/* What one thread did at one traced site. */
typedef struct {
    long long first, last;
    RuntimeWide count;
} RuntimeSample;

/* The blocks that are traced: along each axis, the first three and the last. */
enum { RUNTIME_SAMPLED_BLOCKS = 4 };

/* One side of a race, whose other side is wanted. */
typedef struct {
    long long offset;
    unsigned thread, region, size, access;
    unsigned epoch, levels; /* as in a granule */
} RuntimeWatch;

typedef struct {
    unsigned barriers,
        warp_syncs;      /* of the whole block; of the whole warp since the last barrier */
    unsigned last_event; /* 1 + its number */
    unsigned commits;    /* of asynchronous copies; see copies.h */
    RuntimeWide block_waits, warp_waits;
    RuntimeWide announced; /* the groups that it had waited for at its last unfollowed meeting */
} RuntimeThread;

/* Barriers use the two slots of each pair in turn, since no thread gets two barriers ahead. */
typedef struct {
    RuntimeWide highest_site[2], lowest_site[2];
    unsigned has_events, unused;
} RuntimeBlock;

typedef enum {
    EVENT_ACCESS,  /* an atomic or volatile one, which may be to a flag */
    EVENT_SUSPECT, /* any access to a granule that has seen a conflict */
    EVENT_FENCE,   /* `offset` has the FENCE_ flags */
    /* At a barrier for part of a block. `offset` is the mask of a __syncwarp, or MEETING_OF_WARPS
     * and the barrier's name, and then `region` is its count of threads. */
    EVENT_ARRIVE,
    EVENT_LEAVE,
} RuntimeEventKind;

enum { FENCE_RELEASES = 1, FENCE_ACQUIRES = 2, FENCE_WITHIN_BLOCK = 4 };
#define MEETING_OF_WARPS (1ULL << 32)

/* What an atomic or volatile access did to its word. An event's `value` has at most 32 bits. */
typedef enum {
    EFFECT_UNKNOWN,
    EFFECT_TAKES_LOCK, /* it found 0, and left something else */
    EFFECT_LOOKS,      /* it found `value`, and could not have changed any */
    EFFECT_STORES,     /* it left `value`, whatever was there */
} RuntimeEffect;

/* An access outside every region has the region ORIGIN_TRUSTED in shared memory, and otherwise
 * ORIGIN_UNKNOWN. */
typedef struct {
    long long offset;
    unsigned kind, thread, region, access, line;
    unsigned barriers, warp_syncs;
    unsigned ended; /* of an access that may acquire: the journal's length once it was done */
    unsigned effect, value;
} RuntimeEvent;

/* The events follow it. */
typedef struct {
    unsigned count; /* above the capacity once an event has been lost */
    unsigned unused;
} RuntimeJournal;

/* What check learns of one array's elements. Offsets count elements, without padding. */
typedef struct {
    RuntimeWide untouched, unwritten, written_by_several;
    RuntimeWide non_finite; /* of the elements that were written */
    RuntimeRange unwritten_offsets, non_finite_offsets;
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

/* How a kernel may order its warps, besides by barriers for the whole block. */
enum { ORDERS_BY_NAMED_BARRIERS = 1, ORDERS_BY_FLAGS = 2 };

typedef struct {
    RuntimeWave wave;
    RuntimeWide mailbox, regions, findings;
    RuntimeWide first_sorted; /* the regions from here on are arrays that do not overlap */
    unsigned region_count;
    unsigned allows_unknown; /* the kernel has memory of its own, from malloc */
    unsigned stack_reach;    /* how far from the kernel's frame its callees' can lie */

    unsigned gathers_evidence; /* traces and watches are on, and the shadow is left alone */
    unsigned watch_count;
    unsigned reserved_shared; /* bytes at the start of shared memory that are the toolkit's */
    unsigned stopped;
    unsigned most_barriers, most_warp_syncs; /* at these counts, some epoch wraps around */
    unsigned journal_capacity;
    unsigned other_orders; /* the ORDERS_ flags */
    unsigned spare;        /* states are compared as bytes, so they have no padding */
    RuntimeWide journal;
    RuntimeWide threads, blocks; /* by place in the wave; 0 where nothing needs them */
    RuntimeWide first_place;     /* that of the wave's first block */
    RuntimeWide watches, traces, samples;
    RuntimeWide traffic, visits;
    /* The marks of unset values, by place in the wave. The local bytes are 0 or a power of two. */
    RuntimeWide value_marks, shared_mark_bytes;
    unsigned param_mark_bytes, local_mark_bytes;

    RuntimeWide next_poll;
} RuntimeState;
