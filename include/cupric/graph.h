/* Graphs: work that is captured from a stream once, and then launched as a whole. Threads that share a
 * builder or a graph take turns.
 *
 * A graph keeps alive the callbacks and the kernels that were given to its builder or that one's stream. The
 * memory that it uses is the caller's to keep. */
#ifndef CUPRIC_GRAPH_H
#define CUPRIC_GRAPH_H

#include <cupric/stream.h>

typedef struct cupric_builder cupric_builder;
typedef struct cupric_graph cupric_graph;

/* Which threads are refused calls that are unsafe during a capture. */
typedef enum {
    CUPRIC_CAPTURE_RELAXED,
    CUPRIC_CAPTURE_THREAD_LOCAL,
    CUPRIC_CAPTURE_GLOBAL
} cupric_capture_mode;

/* A builder captures once. It keeps the stream alive. */
CUPRIC_API cupric_status cupric_builder_create(cupric_stream *stream, cupric_builder **builder);

CUPRIC_API cupric_builder *cupric_builder_retain(cupric_builder *builder);
/* Abandons a capture that has not ended. */
CUPRIC_API void cupric_builder_release(cupric_builder *builder);

/* Between these two, work on the builder's stream is recorded and does not run. A failure of the driver in
 * between may spoil the capture, which the end then reports. */
CUPRIC_API cupric_status cupric_builder_begin(cupric_builder *builder, cupric_capture_mode mode);
CUPRIC_API cupric_status cupric_builder_end(cupric_builder *builder);

/* A builder with a new stream, for a branch that starts here. It must be joined before the capture ends. */
CUPRIC_API cupric_status cupric_builder_split(cupric_builder *builder, cupric_builder **branch);

/* Makes the builder's later work depend on the branch's, after which that can be released. */
CUPRIC_API cupric_status cupric_builder_join(cupric_builder *builder, cupric_builder *branch);

/* Records a copy of what another builder has finished capturing. */
CUPRIC_API cupric_status cupric_builder_embed(cupric_builder *builder, cupric_builder *child);

/* Records a call of `run`, on a thread of the driver's, where it must not use CUDA. `release` may be null;
 * after success it is called once no graph can call `run` again. */
CUPRIC_API cupric_status cupric_builder_callback(cupric_builder *builder, void (*run)(void *data), void *data,
                                                 void (*release)(void *data));

/* Writes the finished capture as a DOT file. `flags` are the driver's CUgraphDebugDot_flags; 1 shows all. */
CUPRIC_API cupric_status cupric_builder_print(cupric_builder *builder, const char *path, unsigned flags);

CUPRIC_API cupric_stream *cupric_builder_stream(const cupric_builder *builder);
CUPRIC_API bool cupric_builder_is_branch(const cupric_builder *builder);

enum {
    CUPRIC_GRAPH_AUTO_FREE = 1, /* each launch first frees what the one before it left allocated */
    CUPRIC_GRAPH_DEVICE_LAUNCH = 4,
    CUPRIC_GRAPH_NODE_PRIORITY = 8
};

typedef struct {
    size_t struct_size;
    cupric_stream *upload_stream;
    unsigned flags;
} cupric_graph_options;

/* Instantiates a finished capture. `options` may be null. The graph does not need the builder afterwards. */
CUPRIC_API cupric_status cupric_graph_create(cupric_builder *builder, const cupric_graph_options *options,
                                             cupric_graph **graph);

CUPRIC_API cupric_graph *cupric_graph_retain(cupric_graph *graph);
/* Queued launches still run. If the graph has callbacks, this waits for them, and so does an update. */
CUPRIC_API void cupric_graph_release(cupric_graph *graph);

/* Takes the parameters of another finished capture of the same shape. A failure changes nothing. */
CUPRIC_API cupric_status cupric_graph_update(cupric_graph *graph, cupric_builder *builder);

/* Queues the set-up that the first launch would otherwise do. */
CUPRIC_API cupric_status cupric_graph_upload(cupric_graph *graph, cupric_stream *stream);
CUPRIC_API cupric_status cupric_graph_launch(cupric_graph *graph, cupric_stream *stream);

/* The CUgraphExec. */
CUPRIC_API void *cupric_graph_handle(const cupric_graph *graph);

#endif
