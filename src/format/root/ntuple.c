// ntuple.c: parses an RNTuple's header, footer and page lists.
//
// Each has passed its checksum by now, but a faulty writer's output passes that too, so nothing is
// taken on trust.
#include "format/root/ntuple.h"

#include <math.h>
#include <xxhash.h>

#include "base/bits.h"
#include "base/fuzzing.h"

enum {
    NESTED_DEFERRED_FEATURE = 1, // left by merging; it needs nothing more of this reader
    FIELD_IS_ARRAY = 1,
    FIELD_IS_PROJECTED = 2,
    COLUMN_IS_DEFERRED = 1,
    COLUMN_HAS_RANGE = 2,
    CLUSTER_IS_SHARDED = 1,
};

typedef struct parser {
    wf_ntuple *ntuple;
    wf_arena *arena;
    uint64_t header_checksum;
    wf_error *err;
} parser;

static wf_status read_envelope(const parser *p, wf_ntuple_link link, wf_ntuple_kind kind,
                               wf_ntuple_envelope *out) {
    wf_ntuple *ntuple = p->ntuple;
    WF_TRY(
        wf_ntuple_read_envelope(ntuple->file, &ntuple->anchor, link, kind, p->arena, out, p->err));
    ntuple->checksum = XXH3_64bits_withSeed(&out->checksum, sizeof out->checksum, ntuple->checksum);
    return WF_OK;
}

static wf_status check(const parser *p, const wf_ntuple_envelope *envelope) {
    return envelope->payload.failed ? wf_ntuple_damaged(envelope, "is malformed", p->err) : WF_OK;
}

static wf_status read_features(const parser *p, wf_root_bytes *in) {
    uint64_t unknown = wf_ntuple_number(in, 8) & ~(uint64_t)NESTED_DEFERRED_FEATURE;
    if (!unknown) return WF_OK;
    return wf_fail(p->err, WF_EDATA,
                   "it needs feature %d of the RNTuple format, which is not supported",
                   __builtin_ctzll(unknown));
}

static wf_status match_header(const parser *p, wf_ntuple_envelope *envelope) {
    if (wf_checks_out(wf_ntuple_number(&envelope->payload, 8) == p->header_checksum)) return WF_OK;
    return wf_ntuple_damaged(envelope, "belongs to another header", p->err);
}

static void read_field(const parser *p, wf_root_bytes *in) {
    wf_ntuple *ntuple = p->ntuple;
    wf_root_take(in, 8); // two versions
    wf_ntuple_field field = {.parent = (uint32_t)wf_ntuple_number(in, 4)};
    field.role = (int)wf_ntuple_number(in, 2);
    uint64_t flags = wf_ntuple_number(in, 2);
    field.name = wf_ntuple_string(in);
    field.type_name = wf_ntuple_string(in);
    wf_ntuple_string(in); // the type's alias
    wf_ntuple_string(in); // the description
    field.is_array = flags & FIELD_IS_ARRAY;
    if (field.is_array) field.array_size = wf_ntuple_number(in, 8);
    uint64_t source = flags & FIELD_IS_PROJECTED ? wf_ntuple_number(in, 4) : UINT64_MAX;
    if (source < ntuple->field_count) ntuple->fields[source].has_projection = true;
    if (field.parent < ntuple->field_count) ntuple->fields[field.parent].has_children = true;
    if (field.parent > ntuple->field_count) in->failed = true;
    WF_PUSH(p->arena, ntuple->fields, ntuple->field_count, field);
}

// Only strings and streamed objects have a second column in a representation.
static void attach(const parser *p, uint64_t column, uint64_t to, wf_root_bytes *in) {
    const wf_ntuple *ntuple = p->ntuple;
    if (column >= ntuple->column_count || to >= ntuple->field_count) in->failed = true;
    if (in->failed) return;
    wf_ntuple_field *field = &ntuple->fields[to];
    unsigned representation = ntuple->columns[column].representation;
    if (representation < field->column_count && wf_root_is(field->type_name, "std::string")) {
        if (!field->characters) field->characters = WF_NEW(p->arena, wf_ntuple_field, 1);
        field = field->characters;
    }
    if (representation >= field->column_count)
        WF_PUSH(p->arena, field->columns, field->column_count, (uint32_t)column);
}

static void read_column(const parser *p, wf_root_bytes *in) {
    wf_ntuple *ntuple = p->ntuple;
    unsigned type = (unsigned)wf_ntuple_number(in, 2), bits = (unsigned)wf_ntuple_number(in, 2);
    uint64_t field = wf_ntuple_number(in, 4), flags = wf_ntuple_number(in, 2);
    wf_ntuple_column column = {.representation = (unsigned)wf_ntuple_number(in, 2)};
    uint64_t first = flags & COLUMN_IS_DEFERRED ? wf_ntuple_number(in, 8) : 0;
    if (first <= INT64_MAX) column.leading_zeros = first; // else another representation has those
    double low = NAN, high = NAN;
    if (flags & COLUMN_HAS_RANGE) {
        low = wf_double_of_bits(wf_ntuple_number(in, 8));
        high = wf_double_of_bits(wf_ntuple_number(in, 8));
    }
    column.coding = wf_ntuple_coding_of(type, bits, low, high);
    WF_PUSH(p->arena, ntuple->columns, ntuple->column_count, column);
    attach(p, ntuple->column_count - 1, field, in);
}

static void read_alias(const parser *p, wf_root_bytes *in) {
    uint64_t column = wf_ntuple_number(in, 4);
    attach(p, column, wf_ntuple_number(in, 4), in);
}

static void read_records(const parser *p, wf_root_bytes *in,
                         void (*read_one)(const parser *, wf_root_bytes *)) {
    uint32_t count;
    wf_root_bytes list = wf_ntuple_list(in, &count);
    for (uint32_t i = 0; i < count && !in->failed; i++) {
        wf_root_bytes record = wf_ntuple_record(&list);
        read_one(p, &record);
        in->failed |= record.failed;
    }
}

static void read_schema(const parser *p, wf_root_bytes *in) {
    read_records(p, in, read_field);
    read_records(p, in, read_column);
    read_records(p, in, read_alias);
}

wf_ntuple_page_list wf_ntuple_pages_of(const wf_ntuple_cluster *cluster, uint32_t column) {
    wf_ntuple_page_list pages = {0};
    if (column >= cluster->column_count) return pages;
    wf_root_bytes in = cluster->page_list;
    in.at = cluster->columns_at[column];
    pages.in = wf_ntuple_list(&in, &pages.left);
    return pages;
}

bool wf_ntuple_next_page(wf_ntuple_page_list *pages, wf_ntuple_listed_page *out) {
    if (pages->left == 0) return false;
    pages->left--;
    uint32_t elements = (uint32_t)wf_ntuple_number(&pages->in, 4);
    out->has_checksum = elements > INT32_MAX;
    out->elements = out->has_checksum ? -elements : elements;
    out->stored = wf_ntuple_read_locator(&pages->in);
    return !pages->in.failed;
}

// Finds each column's pages in a cluster, and adds up their sizes.
static void survey_pages(const parser *p, wf_root_bytes *in, wf_ntuple_cluster *cluster) {
    wf_root_bytes columns = cluster->page_list = wf_ntuple_list(in, &cluster->column_count);
    if (cluster->column_count > p->ntuple->column_count) in->failed = true;
    cluster->columns_at = WF_NEW(p->arena, size_t, cluster->column_count);
    for (uint32_t i = 0; i < cluster->column_count && !in->failed; i++) {
        wf_ntuple_column *column = &p->ntuple->columns[i];
        cluster->columns_at[i] = columns.at;
        wf_ntuple_page_list pages;
        pages.in = wf_ntuple_list(&columns, &pages.left);
        for (wf_ntuple_listed_page page; wf_ntuple_next_page(&pages, &page);) {
            column->bytes += wf_ntuple_page_bytes(&column->coding, page.elements);
            column->file_bytes += page.stored.size;
        }
        in->failed |= pages.in.failed;
    }
}

static wf_status read_page_list(const parser *p, wf_ntuple_link link, uint64_t expected_clusters) {
    wf_ntuple *ntuple = p->ntuple;
    wf_ntuple_envelope envelope;
    WF_TRY(read_envelope(p, link, WF_NTUPLE_PAGE_LIST, &envelope));
    WF_TRY(match_header(p, &envelope));
    wf_root_bytes *in = &envelope.payload;
    uint32_t count, located;
    wf_root_bytes summaries = wf_ntuple_list(in, &count), locations = wf_ntuple_list(in, &located);
    if (count != expected_clusters || located != count) in->failed = true;
    for (uint32_t i = 0; i < count && !in->failed; i++) {
        wf_root_bytes summary = wf_ntuple_record(&summaries);
        wf_ntuple_cluster cluster = {.first_entry = wf_ntuple_number(&summary, 8)};
        cluster.entries = wf_ntuple_number(&summary, 7);
        if (wf_ntuple_number(&summary, 1) & CLUSTER_IS_SHARDED)
            return wf_fail(p->err, WF_EDATA, "its clusters are sharded, which is not supported");
        survey_pages(p, &locations, &cluster);
        in->failed = summary.failed || locations.failed || cluster.first_entry != ntuple->entries ||
                     cluster.entries > INT64_MAX - ntuple->entries;
        ntuple->entries += cluster.entries;
        if (cluster.entries) WF_PUSH(p->arena, ntuple->clusters, ntuple->cluster_count, cluster);
    }
    return check(p, &envelope);
}

static wf_status read_header(parser *p) {
    wf_ntuple_envelope header;
    WF_TRY(read_envelope(p, p->ntuple->anchor.header, WF_NTUPLE_HEADER, &header));
    p->header_checksum = header.checksum;
    WF_TRY(read_features(p, &header.payload));
    for (int i = 0; i < 3; i++) wf_ntuple_string(&header.payload); // name, description, writer
    read_schema(p, &header.payload);
    return check(p, &header);
}

static wf_status read_footer(const parser *p) {
    wf_ntuple_envelope footer;
    WF_TRY(read_envelope(p, p->ntuple->anchor.footer, WF_NTUPLE_FOOTER, &footer));
    wf_root_bytes *in = &footer.payload;
    WF_TRY(read_features(p, in));
    WF_TRY(match_header(p, &footer));
    wf_root_bytes extension = wf_ntuple_record(in);
    if (extension.at < extension.size) read_schema(p, &extension);
    in->failed |= extension.failed;

    uint32_t count;
    wf_root_bytes groups = wf_ntuple_list(in, &count);
    for (uint32_t i = 0; i < count && !in->failed; i++) {
        wf_root_bytes group = wf_ntuple_record(&groups);
        wf_root_take(&group, 8); // its first entry
        uint64_t end = p->ntuple->entries + wf_ntuple_number(&group, 8);
        uint64_t clusters = wf_ntuple_number(&group, 4);
        wf_ntuple_link link = {.size = wf_ntuple_number(&group, 8)};
        link.stored = wf_ntuple_read_locator(&group);
        if (!group.failed) WF_TRY(read_page_list(p, link, clusters));
        in->failed = group.failed || p->ntuple->entries != end;
    }
    return check(p, &footer);
}

wf_status wf_ntuple_read(const wf_root_file *file, const wf_root_key *key, wf_arena *arena,
                         wf_ntuple *out, wf_error *err) {
    *out = (wf_ntuple){.file = file};
    parser p = {out, arena, .err = err};
    WF_TRY(wf_ntuple_read_anchor(file, key, arena, &out->anchor, err));
    WF_TRY(read_header(&p));
    return read_footer(&p);
}
