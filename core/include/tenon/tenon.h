/* Tenon's API for apps. tenon.hpp wraps it for C++.
 *
 * A model is a loaded graph with its weights and backends; any number of threads may share it. A
 * session holds the memory for one run at a time; it may move between threads, but not be used by
 * two at once. Objects may be destroyed in any order and on any thread, and every destroy function
 * accepts null. Where a comment says "the model lives", its sessions and device tensors count too.
 *
 * A function that can fail returns null on success, and otherwise an error that the caller frees.
 * Strings are UTF-8. */
#ifndef TENON_TENON_H
#define TENON_TENON_H

/* NOLINTBEGIN(modernize-*): this header is C99. */
#include <stddef.h>
#include <stdint.h>

#include <tenon/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tenon_error tenon_error;
typedef struct tenon_options tenon_options;
typedef struct tenon_model tenon_model;
typedef struct tenon_session tenon_session;
typedef struct tenon_report tenon_report;
typedef struct tenon_device_tensor tenon_device_tensor;
typedef struct tenon_future tenon_future;

TENON_EXPORT const char* tenon_version(void);

TENON_EXPORT tenon_status tenon_error_status(const tenon_error* error);
TENON_EXPORT const char* tenon_error_message(const tenon_error* error);
TENON_EXPORT void tenon_error_destroy(tenon_error* error);

/* A JSON object. docs/api.md lists each report's fields; later versions add fields. */
TENON_EXPORT const char* tenon_report_json(const tenon_report* report);
TENON_EXPORT void tenon_report_destroy(tenon_report* report);

/* Options. A model copies them when it loads. */

TENON_EXPORT tenon_error* tenon_options_create(tenon_options** options);
TENON_EXPORT void tenon_options_destroy(tenon_options* options);

/* An unknown key or a malformed value is an error. Keys marked + add to a list.
 *
 *   backend       Plugins in order of preference, with commas; what they decline goes to `cpu`,
 *                 then `reference`. `cpu` (the default) and `npu` stand for the usable plugins of
 *                 that class, and `gpu` for one, with a real GPU if any has one. `auto` places by
 *                 cost among all usable plugins, and `auto,A,B` among those named.
 *   measure       `false` makes `auto` go by the plugins' costs alone, and not correct them by
 *                 timing runs.
 *   exclude +     A plugin that neither a class nor `auto` stands for, and that is no fallback.
 *   device        Which device of the listed plugins; 0 by default.
 *   strict        `true` fails unless every node runs on the listed backends.
 *   new_sizes     What a plugin that saves programs does where a .tenon file has none for the
 *                 inputs' sizes: `compile` one now, the default, or `fallback` to the next backend.
 *   target        An absent chip, for the listed plugins that can compile for one. The model can
 *                 then be saved, but has no sessions.
 *   isolate       `true` runs each listed plugin in a helper process. If that crashes, exits or
 *                 hangs, the same call finishes on the next backend, with a warning. It contains
 *                 faults, and is no security sandbox. docs/isolation.md has the details. `auto`,
 *                 the default, isolates the plugins that ask for it, as the NPUs' do.
 *   isolate_timeout
 *                 The seconds for which a call into an isolated plugin may go without answering or
 *                 reporting progress before it counts as hung. 60 by default, or 600 for a plugin
 *                 that asks for isolation.
 *   helper_path   The helper program, if it is not tenon/tenon-helper beside this library.
 *   precision     `auto` (the default), `fp32` or `fp16`.
 *   threads       0, the default, for one on each core of the power mode, within the CPU quota.
 *   power         `high` binds a run's threads, the caller's included, to the big cores, `low` to
 *                 the little ones, and `full` to the big ones if they suffice. `no-bind` binds
 *                 nothing. `auto`, the default, is `high` on a phone or board with weak little
 *                 cores, and otherwise `no-bind`. A thread has its own mask back after the run.
 *   memory_limit  The most that the model and all its sessions may hold, on the host and on
 *                 devices: bytes, or with K, M or G. A call that needs more fails with
 *                 TENON_OUT_OF_MEMORY. By default, the machine's memory. docs/limits.md says what
 *                 counts.
 *   plugin_dir +  A folder to search before the usual ones.
 *   cache         `false` neither reads nor writes the cache of compiled kernels and tuning.
 *   cache_dir     Its folder, which any number of models and processes may share. The default is
 *                 $TENON_CACHE_DIR, or else tenon/backends in $XDG_CACHE_HOME or ~/.cache; a
 *                 variable with a relative path is ignored. With no home, as in an Android app,
 *                 there is no cache until this names one.
 *   cache_limit   The most that all entries in that folder may take, whichever models they are
 *                 for: bytes, or with K, M or G. 256M by default.
 *   disable +     A pass not to run, `fusion` for the plugins' own fusion, `compiled` for the
 *                 programs and packed weights in a .tenon file, or `all`.
 *   params        A Paddle model's parameter file, or the folder with a file for each weight. By
 *                 default they are looked for beside the model.
 *   watch +       A node, whose results become outputs after the model's own.
 *   PLUGIN.KEY    A plugin's option, checked when a model loads. */
TENON_EXPORT tenon_error* tenon_options_set(tenon_options* options, const char* key,
                                            const char* value);

/* Offers a plugin that no folder holds: by its entry point, which must outlive the models that use
 * it, or by a library's name or path. `backend` then selects it like any other. Only a library can
 * be isolated. One that is not called libtenon_NAME.so is opened at once to learn its name, so set
 * `isolate` first. */
TENON_EXPORT tenon_error* tenon_options_add_plugin(tenon_options* options,
                                                   tenon_plugin_entry_function entry);
TENON_EXPORT tenon_error* tenon_options_add_plugin_library(tenon_options* options,
                                                           const char* library);

/* Sends messages of `min_level` (TENON_LOG_*) and above to `sink`, one at a time but from any
 * thread, for as long as the model lives. A null sink means standard error, or logcat on Android.
 * By default, warnings and errors go there. */
TENON_EXPORT void tenon_options_set_log(tenon_options* options, uint32_t min_level,
                                        void (*sink)(void* context, uint32_t level,
                                                     const char* message),
                                        void* context);

/* Tells `watcher` how far a plugin's long task, such as tuning, has come: one call at a time, but
 * from any thread, for as long as the model lives. It may cancel a session, but not run one. */
TENON_EXPORT void tenon_options_set_progress(tenon_options* options,
                                             void (*watcher)(void* context, const char* task,
                                                             uint64_t done, uint64_t total),
                                             void* context);

/* Opens every plugin that can be found, and reports its devices or why it is unusable. With `name`,
 * only that plugin. With `open` zero, it opens none and reports names and paths alone. `options`
 * may be null, here and wherever else it is an argument. With `isolate`, each library is opened in
 * a helper process. */
TENON_EXPORT tenon_error* tenon_list_plugins(const tenon_options* options, const char* name,
                                             uint32_t open, tenon_report** report);

/* Models. */

/* `path` is an ONNX, Paddle or .tenon file, or a folder that holds one. The files stay mapped, and
 * must not change, while the model lives. */
TENON_EXPORT tenon_error* tenon_model_load_file(const char* path, const tenon_options* options,
                                                tenon_model** model);

/* Copies the bytes. `folder` is where external weights or a Paddle model's are; with null, a model
 * that has any fails, unless the option `params` names them. */
TENON_EXPORT tenon_error* tenon_model_load_memory(const void* data, size_t bytes,
                                                  const char* folder, const tenon_options* options,
                                                  tenon_model** model);
TENON_EXPORT void tenon_model_destroy(tenon_model* model);

/* A dense, row-major tensor in the model's own axis order. This struct never changes. */
typedef struct tenon_tensor {
  const char* name;
  const void* data;
  const int64_t* shape;
  int32_t rank;
  tenon_dtype dtype;
} tenon_tensor;

/* Describes an input or output, with `data` null. An extent that is not fixed is -1, and so is a
 * rank that the model leaves open; an output's dtype is 0 if the file does not state it and it
 * depends on such a rank. The pointers live as long as the model. Null past the last. */
TENON_EXPORT size_t tenon_model_input_count(const tenon_model* model);
TENON_EXPORT size_t tenon_model_output_count(const tenon_model* model);
TENON_EXPORT const tenon_tensor* tenon_model_input(const tenon_model* model, size_t index);
TENON_EXPORT const tenon_tensor* tenon_model_output(const tenon_model* model, size_t index);

/* Writes the model as a .tenon file, with the packed weights and programs that its backends make
 * for the sizes given. Nothing is run. The file appears whole or not at all, and may be the one
 * that the model was loaded from.
 *
 * Of `sizes`, only names and shapes are read, and a model's only input needs no name. An input may
 * have several: the k-th of each are compiled together, and an input's only size goes with all.
 * Fixed inputs need none. With none for a model whose sizes are open, only the graph is saved. */
TENON_EXPORT tenon_error* tenon_model_save(const tenon_model* model, const char* path,
                                           const tenon_tensor* sizes, size_t count,
                                           tenon_report** report);

/* Sessions. */

TENON_EXPORT tenon_error* tenon_session_create(const tenon_model* model, tenon_session** session);

/* Waits for a run in flight. */
TENON_EXPORT void tenon_session_destroy(tenon_session* session);

/* Runs the model, and returns when the outputs are ready. Inputs are matched by name; those whose
 * name is null fill the remaining inputs in order. Their data, aligned to its type, is read in
 * place. It may be this session's previous outputs. The first run at a size compiles for it; a
 * size among the model's 32 latest that this session has run allocates nothing. */
TENON_EXPORT tenon_error* tenon_session_run(tenon_session* session, const tenon_tensor* inputs,
                                            size_t count);

/* An output of the last run, valid until the next run of this session. Null past the last, if
 * that run failed, and while one is in flight. One that is kept has null `data`. */
TENON_EXPORT const tenon_tensor* tenon_session_output(const tenon_session* session, size_t index);

/* Makes the run in progress, if there is one, return TENON_CANCELLED. Any thread may call it. */
TENON_EXPORT void tenon_session_cancel(tenon_session* session);

/* Device tensors: values that stay where a backend computes, between runs and between models.
 *
 * One never changes, whatever becomes of its session or model, and any number of threads and runs
 * may read it at once. It keeps its backend open, but not the model's weights. If the backend has
 * no memory of its own, it is in host memory, and works all the same. */

/* With nonzero `keep`, later runs leave this output with the backend that computes it. It goes to
 * host memory all the same if another output that is not kept is the same value. */
TENON_EXPORT tenon_error* tenon_session_keep_on_device(tenon_session* session, size_t output,
                                                       uint32_t keep);

/* Likewise, but in host memory, whichever backend computes it. It is written there directly, so an
 * app that holds on to results need not copy them. Either call replaces the other's choice. */
TENON_EXPORT tenon_error* tenon_session_keep_on_host(tenon_session* session, size_t output,
                                                     uint32_t keep);

/* A kept output of the last run, for the caller to release. The session uses the memory of released
 * tensors again, so a loop that releases them allocates nothing. */
TENON_EXPORT tenon_error* tenon_session_device_output(const tenon_session* session, size_t index,
                                                      const tenon_device_tensor** tensor);

/* Copies `source` to the model's first backend. The caller releases the result. */
TENON_EXPORT tenon_error* tenon_model_upload(const tenon_model* model, const tenon_tensor* source,
                                             const tenon_device_tensor** tensor);

/* They count references, and accept null. */
TENON_EXPORT void tenon_device_tensor_retain(const tenon_device_tensor* tensor);
TENON_EXPORT void tenon_device_tensor_release(const tenon_device_tensor* tensor);

/* Its type and shape (`name` and `data` are null), and the names of its plugin and device. The
 * pointers live as long as the tensor. */
TENON_EXPORT const tenon_tensor* tenon_device_tensor_describe(const tenon_device_tensor* tensor);
TENON_EXPORT const char* tenon_device_tensor_backend(const tenon_device_tensor* tensor);
TENON_EXPORT const char* tenon_device_tensor_device(const tenon_device_tensor* tensor);

/* Zero if it is in host memory. */
TENON_EXPORT uint32_t tenon_device_tensor_is_on_device(const tenon_device_tensor* tensor);

/* Its elements, which live as long as the tensor. Null if they are on a device. */
TENON_EXPORT const void* tenon_device_tensor_data(const tenon_device_tensor* tensor);

/* Copies its elements, which must be exactly `bytes` long, to the host. */
TENON_EXPORT tenon_error* tenon_device_tensor_read(const tenon_device_tensor* tensor,
                                                   void* destination, size_t bytes);

/* An input of either kind. With a `device_tensor`, only the name of `tensor` is read. This struct
 * never changes. */
typedef struct tenon_input {
  tenon_tensor tensor;
  const tenon_device_tensor* device_tensor;
} tenon_input;

/* Like tenon_session_run. A backend reads a device tensor in place if it is its own, or is on the
 * same device of a plugin that shares buffers between models. For any other reader, it is copied to
 * the host once in the run. */
TENON_EXPORT tenon_error* tenon_session_run_inputs(tenon_session* session,
                                                   const tenon_input* inputs, size_t count);

/* Likewise, and reports each step that ran: where, with which kernel, why not elsewhere, and for
 * how long. */
TENON_EXPORT tenon_error* tenon_session_trace(tenon_session* session, const tenon_input* inputs,
                                              size_t count, tenon_report** report);

/* The bytes of inputs, outputs and inner values that a run passed between host memory and backends
 * with memory of their own. Weights do not count. This struct never changes. */
typedef struct tenon_traffic {
  uint64_t to_device_bytes;
  uint64_t to_host_bytes;
} tenon_traffic;

/* Of the last run; zeros while one is in flight. */
TENON_EXPORT tenon_traffic tenon_session_traffic(const tenon_session* session);

/* Futures. */

/* Checks the inputs, starts a run on the session's own thread, and returns at once. The elements of
 * host inputs must stay valid and unchanged until it ends; nothing else need. Until then, the
 * session has no outputs, and refuses to run or submit.
 *
 * If the main thread ends the process meanwhile, the run is cancelled and waited for. Before any
 * other thread calls exit, it must have ended. */
TENON_EXPORT tenon_error* tenon_session_submit(tenon_session* session, const tenon_input* inputs,
                                               size_t count, tenon_future** future);

/* Nonzero once the run has ended, on the device too. Any thread may call this and the next three,
 * as often as it likes, even after the session has run again or is gone. */
TENON_EXPORT uint32_t tenon_future_is_ready(const tenon_future* future);

/* Like tenon_future_is_ready, but first waits up to `timeout_ms` for the run to end. It does not
 * wait unless that is positive, and an infinite one sets no limit. A run that is late goes on. */
TENON_EXPORT uint32_t tenon_future_wait_for(const tenon_future* future, double timeout_ms);

/* Waits until the run has ended, and returns its error if it failed or was cancelled. */
TENON_EXPORT tenon_error* tenon_future_wait(const tenon_future* future);

/* Waits likewise, and returns the milliseconds from submitting to the run's end, however much later
 * this is asked. */
TENON_EXPORT double tenon_future_ms(const tenon_future* future);

/* Waits likewise. */
TENON_EXPORT void tenon_future_destroy(tenon_future* future);

/* Test data. */

/* Reads a file that holds one ONNX TensorProto. The tensor is valid until tenon_tensor_destroy. */
TENON_EXPORT tenon_error* tenon_tensor_load_onnx(const char* path, const tenon_tensor** tensor);
TENON_EXPORT void tenon_tensor_destroy(const tenon_tensor* tensor);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
