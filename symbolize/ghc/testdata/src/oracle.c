/* Prints the runtime's own answers as JSON Lines. Addresses are run-time ones. */
#include "Rts.h"
#include <stdio.h>

extern char __executable_start[], etext[];

static void text(const char *key, const char *s) {
    printf(", \"%s\": \"", key);
    for (; *s; s++) printf((unsigned char)*s < ' ' || *s == '"' || *s == '\\' ? "\\u%04x" : "%c", *s);
    putchar('"');
}

static void entry(const StgInfoTable *info) {
#if __GLASGOW_HASKELL__ >= 910
    InfoProvEnt found, *e = lookupIPE(info, &found) ? &found : NULL;
#else
    InfoProvEnt *e = lookupIPE(info);
#endif
    if (!e) return;
    printf("{\"what\": \"entry\", \"address\": \"%p\", \"closure_type\": %u", info, INFO_PTR_TO_STRUCT(info)->type);
    text("symbol", e->prov.table_name), text("type", e->prov.ty_desc), text("name", e->prov.label), text("module", e->prov.module);
    text("file", e->prov.src_file), text("span", e->prov.src_span);
#if __GLASGOW_HASKELL__ >= 910
    text("package", e->prov.unit_id);
#endif
    puts("}");
}

void oracle_begin(void) {
    printf("{\"what\": \"base\", \"address\": \"%p\"}\n", __executable_start);
#if defined(PROFILING)
    for (CostCentre *c = CC_LIST; c; c = c->link) {
        printf("{\"what\": \"cost-centre\", \"address\": \"%p\", \"id\": %ld", c, c->ccID);
        text("name", c->label), text("module", c->module), text("span", c->srcloc);
        puts("}");
    }
#endif
    for (char *p = __executable_start; p < etext; p += 4) entry((const StgInfoTable *)p);
}

void oracle_static(StgStablePtr p) {
    StgClosure *c = (StgClosure *)deRefStablePtr(p);
    printf("{\"what\": \"static\", \"address\": \"%p\", \"info\": \"%p\"}\n", c, UNTAG_CLOSURE(c)->header.info);
}

void oracle_cost_centre(CostCentre *c) { printf("{\"what\": \"link\", \"id\": %ld}\n", c->ccID); }

void oracle_stack(StgStack *chunk) {
    puts("{\"what\": \"stack\"}");
    while (chunk) {
        StgStack *next = NULL;
        for (StgPtr p = chunk->sp; p < chunk->stack + chunk->stack_size; p += stack_frame_sizeW((StgClosure *)p)) {
            const StgInfoTable *table = &get_ret_itbl((StgClosure *)p)->i;
            StgWord size = stack_frame_sizeW((StgClosure *)p), small = BITMAP_BITS(table->layout.bitmap);
            const StgWord *bits = table->type == RET_BIG ? GET_LARGE_BITMAP(table)->bitmap : &small;
            printf("{\"what\": \"frame\", \"closure_type\": %u, \"pointers\": \"", table->type);
            for (StgWord i = 0; i + 1 < size; i++) putchar(bits[i / 64] >> i % 64 & 1 ? 'n' : 'p');
            printf("\", \"words\": [");
            for (StgWord i = 0; i < size; i++) printf("%s\"0x%lx\"", i ? ", " : "", p[i]);
            puts("]}");
            if (table->type == UNDERFLOW_FRAME) next = ((StgUnderflowFrame *)p)->next_chunk;
        }
        chunk = next;
    }
}
