// layout.h: the work that the host lists for a GPU. Host and device both compile this.
//
// All of a batch lies in one buffer, and every name that ends in `at` is a byte of it.
#ifndef WF_CODEC_CODE_LAYOUT_H
#define WF_CODEC_CODE_LAYOUT_H

// A decoder may read this many bytes on either side of its input, and use as many behind its
// output.
enum { WF_STREAM_SLACK = 32 };
enum { WF_DEFLATE_SCRATCH = 32 << 10 }; // bytes for each team that inflates

typedef struct wf_packed_stream {
    unsigned packed_at, packed_size, at, size; // the sizes are below 2^24
    unsigned sound;                            // the device sets it
} wf_packed_stream;

enum wf_encoding_kind {
    WF_ENCODING_ZEROS, // that are not stored
    WF_ENCODING_BIG_ENDIAN,
    WF_ENCODING_LITTLE_ENDIAN, // of any number of bits
    WF_ENCODING_ZIGZAG,
    WF_ENCODING_HALF,
    WF_ENCODING_UPPER_BITS, // of a float
    WF_ENCODING_STEPS,      // low + integer * scale
    WF_ENCODING_FRACTION,   // low + big-endian integer / scale
    WF_ENCODING_MANTISSA,   // a byte of exponent, then a sign and `scale` bits in two more
};

// What a device must know of a wf_type.
enum wf_number_kind { WF_NUMBER_UNSIGNED, WF_NUMBER_SIGNED, WF_NUMBER_FLOAT, WF_NUMBER_BOOL };

typedef struct wf_number_type {
    unsigned short kind, size;
} wf_number_type;

// How values are stored, and the type that they have before they are converted.
typedef struct wf_encoding {
    unsigned short kind, bits;
    wf_number_type type;
    double low, scale;
} wf_encoding;

// A column that the device fills. Its pieces are whole baskets or pages, and count entries and
// items from the first of those. In the end it starts with the first that is wanted.
typedef struct wf_filled_column {
    wf_number_type type;
    unsigned width; // values in an item
    unsigned lead;  // the entries before those that are wanted
    unsigned values_at, offsets_at;
    unsigned all_offsets_at;       // those of the pieces; 0 unless it has lists
    unsigned first_item, end_item; // those that exist
} wf_filled_column;

// The kinds of piece, in three stages, each of which reads what those before it wrote.
enum wf_piece_kind {
    WF_PIECE_VALUES,       // at known places
    WF_PIECE_EVEN_OFFSETS, // of lists of `length` items
    WF_PIECE_ENDS,         // of lists, counted from `item`; with planes, their differences
    WF_PIECE_TABLE,        // entries behind which a table says where each starts
    WF_PIECE_SIZE_TABLE,   // the same, but the table may hold their sizes
    WF_PIECE_COUNTED,      // stage 2: entries whose lengths the other column has
    WF_PIECE_LENGTHS,      // of the other column's lists
    WF_PIECE_LIST_VALUES,  // stage 3: as VALUES, once it is known where the wanted lists start
    WF_PIECE_GATHER,       // the values of lists between which bytes are skipped
    WF_PIECE_SURVEY,       // checks the wanted offsets, counts them from 0, and finds the longest
};

// One team's work on a column. It has `count` values or entries.
typedef struct wf_piece {
    wf_encoding encoding;
    unsigned char kind;
    unsigned char is_list;       // an entry holds any number of items, and not just one
    unsigned char states_length; // in the last four of the bytes that are skipped
    unsigned char is_edge;       // ENDS: the last is `length`; LENGTHS: the first list starts at 0
    unsigned column, count;
    unsigned entry, item; // the first that it makes; VALUES counts single values
    unsigned at, size;    // of what is stored
    unsigned first;       // of the stored values, or of the entries of the `other` column
    unsigned planes;      // or 0: all first bytes are followed by all second, of so many values
    unsigned length;      // VALUES: how many follow each other, before `stride` leads to the next
    unsigned stride, skip, other;
    unsigned key_size, table_size; // positions in a table count a key too
} wf_piece;

#endif
