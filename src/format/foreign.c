// foreign.c: a signature for each format. Many are text, which would otherwise pass for CSV.
#include "format/foreign.h"

#include <ctype.h>
#include <jansson.h>
#include <stdbool.h>
#include <string.h>

#include "base/error.h"

#define THROUGH(package) "; read it in Python with " package ", and give the arrays to Kernel.run"
#define UNPACK(tool) "; unpack it, or give it as <(" tool " FILE)"

static const char SPREADSHEET[] = "a spreadsheet or another office document; save it as CSV";
static const char XML[] = "XML or HTML" THROUGH("pandas.read_xml or read_html");
static const char YAML[] = "YAML; save its numbers as CSV, which HEPData offers too";
static const char ARROW[] = "an Arrow file" THROUGH("pyarrow");

typedef struct signature {
    const char *first; // the file's first bytes, or its first behind any white space
    const char *later; // NULL, or what must follow somewhere in the head
    const char *description;
} signature;

static const signature signatures[] = {
    {"<", "<LesHouchesEvents", "an LHE file" THROUGH("pylhe")},
    {"HepMC::", NULL, "a HepMC file" THROUGH("pyhepmc")},
    {"#!OSCAR", NULL, "an OSCAR file; have the generator write ROOT"},
    {"BEGIN YODA_", NULL, "a YODA file; convert it with yoda2root"},
    {"# BEGIN YODA_", NULL, "a YODA file; convert it with yoda2root"},
    {"PdfType:", NULL, "an LHAPDF grid" THROUGH("lhapdf")},
    {"%%MatrixMarket", NULL, "a Matrix Market file" THROUGH("scipy.io")},
    {"# vtk DataFile", NULL, "a VTK file" THROUGH("meshio")},
    {"%YAML", NULL, YAML},
    {"dependent_variables:", NULL, YAML},
    {"independent_variables:", NULL, YAML},
    {"---", "dependent_variables:", YAML},
    {"version https://git-lfs", NULL, "a Git LFS pointer; `git lfs pull` fetches the data"},
    {"PAR1\x15", NULL, "a Parquet file; in Python, Kernel.run takes its path"},
    {"\x89HDF", NULL, "an HDF5 file" THROUGH("h5py")},
    {"CDF\1", NULL, "a NetCDF file" THROUGH("netCDF4")},
    {"CDF\2", NULL, "a NetCDF file" THROUGH("netCDF4")},
    {"ARROW1", NULL, ARROW},
    {"\xff\xff\xff\xff", NULL, ARROW},
    {"Obj\1", NULL, "an Avro file" THROUGH("fastavro")},
    {"SIMPLE  =", NULL, "a FITS file" THROUGH("astropy")},
    {"MATLAB ", "MAT-file", "a MATLAB file" THROUGH("scipy.io")},
    {"SQLite format 3", NULL, "an SQLite database; export its table as CSV"},
    {"\x80\4\x95", NULL, "a Python pickle; load it, and give the arrays to Kernel.run"},
    {"\x80\5\x95", NULL, "a Python pickle; load it, and give the arrays to Kernel.run"},
    {"%PDF-", NULL, "a PDF document; save its numbers as CSV"},
    {"{\\rtf", NULL, "rich text; save it as plain text"},
    {"\xd0\xcf\x11\xe0", NULL, SPREADSHEET},
    {"PK\3\4", "[Content_Types].xml", SPREADSHEET},
    {"PK\3\4", "docProps/", SPREADSHEET},
    {"PK\3\4", "xl/work", SPREADSHEET},
    {"PK\3\4", "vnd.oasis.opendocument", SPREADSHEET},
    {"<", "office:spreadsheet", SPREADSHEET},
    {"ID;P", "\nC;", SPREADSHEET},
    {"\x28\xb5\x2f\xfd", NULL, "compressed with zstd" UNPACK("zstdcat")},
    {"BZh", "1AY&SY", "compressed with bzip2" UNPACK("bzcat")},
    {"\3757zXZ", NULL, "compressed with xz" UNPACK("xzcat")},
    {"\4\x22\x4d\x18", NULL, "compressed with lz4" UNPACK("lz4cat")},
    {"7z\xbc\xaf", NULL, "a 7-Zip archive; unpack it"},
    {"Rar!\x1a", NULL, "a RAR archive; unpack it"},
    {"<?xml", NULL, XML},
    {"<!", NULL, XML},
    {"<", "</", XML},
    {"<", "/>", XML},
};

// An object is left to the reader of masks. Lists in the cells of a CSV file, a row to a line, are
// not one document.
static bool is_json_array(const char *text, size_t size, bool is_whole) {
    if (size < 2 || *text != '[') return false;
    if (text[1] && strchr("{\"\r\n", text[1])) return true;
    json_error_t problem;
    json_t *document = json_loadb(text, size, JSON_DECODE_INT_AS_REAL, &problem);
    json_decref(document);
    return document || (!is_whole && (size_t)problem.position + 1 >= size);
}

static bool is_commented_json(const char *text, const char *end) {
    const char *at = text;
    while (at && at < end && *at && strchr("#/`", *at))
        if ((at = memchr(at, '\n', (size_t)(end - at)))) at++;
    return at && at > text && end - at > 1 && *at == '{' && at[1] && strchr("\"\r\n", at[1]);
}

const char *wf_foreign_format(const uint8_t *head, size_t size) {
    enum { TAR_MAGIC_AT = 257 };
    if (size > TAR_MAGIC_AT + 5 && !head[TAR_MAGIC_AT - 1] &&
        memcmp(head + TAR_MAGIC_AT, "ustar", 5) == 0)
        return "a tar archive; unpack it";
    const char *text = (const char *)head, *end = text + size;
    if (size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0) text += 3;
    while (text < end && isspace((unsigned char)*text)) text++;
    size_t left = (size_t)(end - text);
    for (const signature *s = signatures; s < signatures + WF_COUNT_OF(signatures); s++)
        if (strlen(s->first) <= left && memcmp(text, s->first, strlen(s->first)) == 0 &&
            (!s->later || memmem(text, left, s->later, strlen(s->later))))
            return s->description;
    if (is_commented_json(text, end)) return "JSON below other lines; delete those";
    if (is_json_array(text, left, size < WF_HEAD_BYTES)) return "JSON" THROUGH("awkward.from_json");
    return NULL;
}
