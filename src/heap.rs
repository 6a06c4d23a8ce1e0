//! The C allocator's heap, which GStreamer, ONNX Runtime and libtorch share with us.

/// The allocator keeps whatever is freed below something still in use: all that loading a model needed, and the frames
/// between two snapshots.
pub fn release_free_memory() {
    // SAFETY: it only hands free pages back to the system.
    unsafe { libc::malloc_trim(0) };
}
