/* Nacre's C API. docs/c-api.md is the manual. `cargo xtask header` writes this file.
 *
 * Errors. A function that can fail returns a NacreStatus, and takes a NacreError ** last. That may be NULL.
 * Otherwise it is set: to NULL on success, or to an error that you destroy. A failed call leaves its results null.
 * No panic crosses the boundary, and a callback must not throw or longjmp across it.
 *
 * Pointers. NULL is an error, unless a comment allows it or it is an array of no elements. Destroying NULL does
 * nothing. Strings are UTF-8.
 *
 * Structures. One that starts with `size` can grow. Zero it, and set that to its sizeof. Any other is a row of an
 * array, or is Vulkan's, and never changes. No number here ever changes either. A field called `reserved` must
 * be 0 when you give it, and a later release may put something in one that you are given.
 *
 * Threads. There is no global state, and nothing to initialize. Any thread may call any function, and use or
 * destroy a handle that another has made. Threads may share a handle as long as all use it as const.
 */
