/* story.c: one run finds the events that matter, and a second reads their values. */
#include "explain/slice.h"

#include <stdlib.h>

NodeId story_resolve(const Story *story, NodeId node)
{
    while (story->nodes.items[node].kind == NODE_SAME)
        node = story->inputs.items[story->nodes.items[node].first_input];
    return node;
}

static void set_bits(Node *node, uint64_t bits)
{
    node->bits = bits & UINT64_MAX >> (64 - 8 * node->bytes);
    node->has_bits = true;
}

typedef struct {
    Listener listener;
    Story *story;
    size_t left; /* of the timeline */
} Reader;

static void hear(Listener *listener, Replay *replay, const Event *event)
{
    Reader *reader = (Reader *)listener;
    for (const Story *story = reader->story; reader->left; reader->left--) {
        Node *node = &story->nodes.items[story->timeline.items[reader->left - 1]];
        if (node->event != event->number)
            break;
        node->line = replay_line(replay, node->site, node->thread);
        if (node->holder && node->site == event->site)
            set_bits(node, event_operand(event, node->holder, node->thread % WARP_SIZE) >>
                               8 * node->first_byte);
    }
}

/* What lay in memory shows in the load that found it. */
static void pass_down(const Story *story, NodeId id, uint64_t bits)
{
    Node *node = &story->nodes.items[id];
    if (node->has_bits)
        return;
    set_bits(node, bits);
    if (node->kind == NODE_JOIN) {
        NodeId low = story_input(story, node, 0);
        pass_down(story, low, bits);
        pass_down(story, story_input(story, node, 1), bits >> 8 * story->nodes.items[low].bytes);
    }
}

static const Node *gather_up(const Story *story, NodeId id)
{
    Node *node = &story->nodes.items[id];
    if (node->has_bits || (node->kind != NODE_PART && node->kind != NODE_JOIN))
        return node;
    const Node *low = gather_up(story, story_input(story, node, 0));
    const Node *high = gather_up(story, story_input(story, node, node->input_count - 1));
    if (low->has_bits && high->has_bits)
        set_bits(node, node->kind == NODE_PART ? low->bits >> 8 * node->first_byte
                                               : low->bits | high->bits << 8 * low->bytes);
    return node;
}

bool story_tell(Replay *replay, BlockRange blocks, const uint64_t *addresses, size_t count,
                unsigned bytes, Story *story, Error *err)
{
    *story = (Story){0};
    Tape tape;
    bool is_sliced = tape_record(replay, blocks, &tape, err) &&
                     slice_tape(replay, &tape, addresses, count, bytes, story, err);
    tape_free(&tape);
    Reader reader = {{.on_report = hear}, story, story->timeline.count};
    if (!is_sliced || !replay_run(replay, blocks, &reader.listener, err))
        return false;
    if (reader.left)
        return fail(err, ERROR_UNSUPPORTED,
                    "two replays of the kernel ran differently, as they do if it reads a clock");

    for (NodeId root = 0; root < count; root++) {
        uint64_t bits;
        if (!mirror_read(&replay->mirror, addresses[root], bytes, &bits, err))
            return false;
        pass_down(story, story_resolve(story, root), bits);
    }
    VEC_FOR_EACH (node, &story->nodes)
        if (node->kind == NODE_LOAD && node->has_bits && node->input_count)
            pass_down(story, story_input(story, node, 0), node->bits);
    for (NodeId node = 0; node < story->nodes.count; node++)
        gather_up(story, node);
    return true;
}

void story_free(Story *story)
{
    free(story->nodes.items);
    free(story->inputs.items);
    free(story->timeline.items);
    *story = (Story){0};
}
