/* The parts of Capture.hs that read the runtime's and the loader's structures. */
#define _GNU_SOURCE
#include "Rts.h"
#include <link.h>
#include <stdio.h>
#include <string.h>

StgWord capture_info_pointer(StgStablePtr value) {
    return (StgWord)UNTAG_CLOSURE((StgClosure *)deRefStablePtr(value))->header.info;
}

/* A stack is a chain of chunks. Each but the last ends in an underflow frame that points to the next. */
StgInt capture_stack(StgStack *chunk, StgWord *buffer, StgInt limit) {
    StgInt count = 0;
    while (chunk && count < limit) {
        StgPtr end = chunk->stack + chunk->stack_size;
        for (StgPtr word = chunk->sp; word < end && count < limit; word++) buffer[count++] = *word;
        StgUnderflowFrame *last = (StgUnderflowFrame *)end - 1;
        chunk = (StgPtr)last >= chunk->sp && last->info == &stg_stack_underflow_frame_info ? last->next_chunk : NULL;
    }
    return count;
}

static int write_image(struct dl_phdr_info *image, size_t size, void *out) {
    StgWord start = -1, end = 0;
    const ElfW(Nhdr) *id = NULL;
    for (const ElfW(Phdr) *p = image->dlpi_phdr; p < image->dlpi_phdr + image->dlpi_phnum; p++) {
        StgWord from = image->dlpi_addr + p->p_vaddr, to = from + p->p_memsz;
        if (p->p_type == PT_LOAD && from < start) start = from;
        if (p->p_type == PT_LOAD && to > end) end = to;
        while (p->p_type == PT_NOTE && from + sizeof *id < to) {
            const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)from;
            if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 && !memcmp(note + 1, "GNU", 4)) id = note;
            from += sizeof *note + ((note->n_namesz + 3) & ~3) + ((note->n_descsz + 3) & ~3);
        }
    }
    if (!id) return 0;
    fprintf(out, "%s{\"build_id\": \"", ftell(out) ? ", " : "");
    for (unsigned i = 0; i < id->n_descsz; i++) fprintf(out, "%02x", ((const unsigned char *)(id + 1))[4 + i]);
    fprintf(out, "\", \"load_bias\": \"0x%lx\", \"start\": \"0x%lx\", \"end\": \"0x%lx\"}", image->dlpi_addr, start, end);
    return 0;
}

/* Lists the program and its libraries as JSON objects. The caller frees the text. */
char *capture_images(void) {
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out) barf("capture_images: out of memory");
    dl_iterate_phdr(write_image, out);
    fclose(out);
    return text;
}
