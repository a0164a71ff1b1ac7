package index

// Revision is raised whenever the same files would give a better index of the same
// [FormatVersion]. A server then builds its stored indexes again, while they go on answering.
const Revision = 1
