// write_streamers.c: describes the classes that are written, so that any reader, and any later
// ROOT, knows their layout. Versions and checksums are those of ROOT 6.
#include <stdio.h>
#include <string.h>

#include "format/root/write_stream.h"

// Members are declared much as in C++, each with a semicolon after it. A name alone is a base
// class, a * marks a pointer and a & one that is never null, and `T a[n]` has its size in member n.
typedef struct class_layout {
    const char *name;
    int version;
    uint32_t checksum;
    const char *members;
} class_layout;

#define PROFILE(base, v, V)                                                       \
    base ";TArrayD fBinEntries;EErrorType fErrorMode;double f" V "min;double f" V \
         "max;double fTsumw" v ";double fTsumw" v "2;TArrayD fBinSumw2;"
#define LEAF(type) "TLeaf;" type " fMinimum;" type " fMaximum;"

static const class_layout classes[] = {
    {"TObject", 1, 0x901bc02d, "unsigned int fUniqueID;unsigned int fBits;"},
    {"TString", 2, 0x17419, ""},
    {"TNamed", 1, 0xdfb74a3c, "TObject;TString fName;TString fTitle;"},
    {"TObjString", 1, 0x9c8e4800, "TObject;TString fString;"},
    {"TCollection", 3, 0x57e3cb9c, "TObject;TString fName;int fSize;"},
    {"TSeqCollection", 0, 0xfc6c3bc6, "TCollection;"},
    {"TList", 5, 0x69c5c3bb, "TSeqCollection;"},
    {"THashList", 0, 0xcc7e49c1, "TList;"},
    {"TObjArray", 3, 0xa99e6552, "TSeqCollection;int fLowerBound;int fLast;"},
    {"TParameter<double>", 2, 0x755b05d8, "TObject;TString fName;double fVal;"},
    {"TParameter<Long64_t>", 2, 0xd96d1750, "TObject;TString fName;Long64_t fVal;"},
    {"TAttLine", 2, 0x94074549, "short fLineColor;short fLineStyle;short fLineWidth;"},
    {"TAttFill", 2, 0xffd92a92, "short fFillColor;short fFillStyle;"},
    {"TAttMarker", 2, 0x291d8bec, "short fMarkerColor;short fMarkerStyle;float fMarkerSize;"},
    {"TAtt3D", 1, 0x757a, ""},
    {"TAttAxis", 4, 0x5c6fff3e,
     "int fNdivisions;short fAxisColor;short fLabelColor;short fLabelFont;float fLabelOffset;"
     "float fLabelSize;float fTickLength;float fTitleOffset;float fTitleSize;short fTitleColor;"
     "short fTitleFont;"},
    {"TAxis", 10, 0x5a496e70,
     "TNamed;TAttAxis;int fNbins;double fXmin;double fXmax;TArrayD fXbins;int fFirst;int fLast;"
     "unsigned short fBits2;bool fTimeDisplay;TString fTimeFormat;THashList* fLabels;"
     "TList* fModLabs;"},
    {"TH1", 8, 0x1c3740c4,
     "TNamed;TAttLine;TAttFill;TAttMarker;int fNcells;TAxis fXaxis;TAxis fYaxis;TAxis fZaxis;"
     "short fBarOffset;short fBarWidth;double fEntries;double fTsumw;double fTsumw2;"
     "double fTsumwx;double fTsumwx2;double fMaximum;double fMinimum;double fNormFactor;"
     "TArrayD fContour;TArrayD fSumw2;TString fOption;TList& fFunctions;int fBufferSize;"
     "double fBuffer[fBufferSize];TH1::EBinErrorOpt fBinStatErrOpt;"
     "TH1::EStatOverflows fStatOverflows;"},
    {"TH2", 5, 0x182347f,
     "TH1;double fScalefactor;double fTsumwy;double fTsumwy2;double fTsumwxy;"},
    {"TH3", 6, 0x42d2445f,
     "TH1;TAtt3D;double fTsumwy;double fTsumwy2;double fTsumwxy;double fTsumwz;double fTsumwz2;"
     "double fTsumwxz;double fTsumwyz;"},
    {"TH1D", 3, 0xf9b1569f, "TH1;TArrayD;"},
    {"TH2D", 4, 0x7fba82f0, "TH2;TArrayD;"},
    {"TH3D", 4, 0x64b9ff86, "TH3;TArrayD;"},
    {"TProfile", 7, 0x4bedee54, PROFILE("TH1D", "y", "Y")},
    {"TProfile2D", 8, 0x36a142ac, PROFILE("TH2D", "z", "Z")},
    {"TProfile3D", 8, 0xf60c6814, PROFILE("TH3D", "t", "T")},
    {"ROOT::TIOFeatures", 1, 0x1aa12f10, "unsigned char fIOBits;"},
    {"TTree", 20, 0x7264e07f,
     "TNamed;TAttLine;TAttFill;TAttMarker;Long64_t fEntries;Long64_t fTotBytes;Long64_t fZipBytes;"
     "Long64_t fSavedBytes;Long64_t fFlushedBytes;double fWeight;int fTimerInterval;"
     "int fScanField;int fUpdate;int fDefaultEntryOffsetLen;int fNClusterRange;"
     "Long64_t fMaxEntries;Long64_t fMaxEntryLoop;Long64_t fMaxVirtualSize;Long64_t fAutoSave;"
     "Long64_t fAutoFlush;Long64_t fEstimate;Long64_t fClusterRangeEnd[fNClusterRange];"
     "Long64_t fClusterSize[fNClusterRange];ROOT::TIOFeatures fIOFeatures;TObjArray fBranches;"
     "TObjArray fLeaves;TList* fAliases;TArrayD fIndexValues;TArrayI fIndex;"
     "TVirtualIndex* fTreeIndex;TList* fFriends;TList* fUserInfo;TBranchRef* fBranchRef;"},
    {"TBranch", 13, 0x10978aac,
     "TNamed;TAttFill;int fCompress;int fBasketSize;int fEntryOffsetLen;int fWriteBasket;"
     "Long64_t fEntryNumber;ROOT::TIOFeatures fIOFeatures;int fOffset;int fMaxBaskets;"
     "int fSplitLevel;Long64_t fEntries;Long64_t fFirstEntry;Long64_t fTotBytes;"
     "Long64_t fZipBytes;TObjArray fBranches;TObjArray fLeaves;TObjArray fBaskets;"
     "int fBasketBytes[fMaxBaskets];Long64_t fBasketEntry[fMaxBaskets];"
     "Long64_t fBasketSeek[fMaxBaskets];TString fFileName;"},
    {"TBranchElement", 10, 0xe74f5e63,
     "TBranch;TString fClassName;TString fParentName;TString fClonesName;unsigned int fCheckSum;"
     "short fClassVersion;int fID;int fType;int fStreamerType;int fMaximum;"
     "TBranchElement* fBranchCount;TBranchElement* fBranchCount2;"},
    {"TLeaf", 2, 0x6d1e8152,
     "TNamed;int fLen;int fLenType;int fOffset;bool fIsRange;bool fIsUnsigned;TLeaf* fLeafCount;"},
    {"TLeafElement", 1, 0xa04f8893, "TLeaf;int fID;int fType;"},
    {"TLeafO", 1, 0x2ae48d3, LEAF("bool")},
    {"TLeafB", 1, 0xf1e4b5e, LEAF("char")},
    {"TLeafS", 1, 0x150ceecf, LEAF("short")},
    {"TLeafI", 1, 0x7e6aae19, LEAF("int")},
    {"TLeafL", 1, 0xde320862, LEAF("Long64_t")},
    {"TLeafF", 1, 0x3add9d72, LEAF("float")},
    {"TLeafD", 1, 0x118e8776, LEAF("double")},
};

// TArrayD streams itself, and so is only ever referred to.
static const class_layout array_of_doubles = {"TArrayD", 1, 0x7139ef34, ""};

// ROOT's codes for the types of members.
enum { COUNTER = 6, BITS = 15, ARRAY_OF = 40, OBJECT = 61, ANY, NEVER_NULL, POINTER, STRING };
enum { BASE_TOBJECT = 66, BASE_TNAMED };

static const struct {
    const char *name;
    int code, size;
} numbers[] = {{"char", 1, 1},
               {"short", 2, 2},
               {"int", 3, 4},
               {"float", 5, 4},
               {"double", 8, 8},
               {"unsigned char", 11, 1},
               {"unsigned short", 12, 2},
               {"unsigned int", 13, 4},
               {"Long64_t", 16, 8},
               {"bool", 18, 1},
               {"EErrorType", 3, 4},
               {"TH1::EBinErrorOpt", 3, 4},
               {"TH1::EStatOverflows", 3, 4}};

typedef struct element {
    const char *streamer; // the class that describes it
    char name[32], type[32], counter[32], title[36];
    int code, size;
    const class_layout *base;
} element;

static const class_layout *class_named(const char *name) {
    for (size_t i = 0; i < WF_COUNT_OF(classes); i++)
        if (!strcmp(classes[i].name, name)) return &classes[i];
    return &array_of_doubles;
}

static bool is_counter(const class_layout *owner, const char *name) {
    char subscript[36];
    snprintf(subscript, sizeof subscript, "[%s]", name);
    return strstr(owner->members, subscript);
}

static void classify_number(const class_layout *owner, element *e) {
    e->streamer = *e->counter ? "TStreamerBasicPointer" : "TStreamerBasicType";
    if (is_counter(owner, e->name)) e->code = COUNTER;
    if (!strcmp(e->name, "fBits")) e->code = BITS;
    if (!*e->counter) return;
    e->code += ARRAY_OF;
    e->type[strlen(e->type)] = '*';
    snprintf(e->title, sizeof e->title, "[%s]", e->counter);
}

static void classify_object(element *e) {
    char *last = e->type + strlen(e->type) - 1;
    if (*last == '*' || *last == '&') {
        e->streamer = "TStreamerObjectPointer";
        e->code = *last == '&' ? NEVER_NULL : POINTER;
        if (*last == '&') memcpy(e->title, "->", 3);
        *last = '*';
    } else if (!strcmp(e->type, "TString")) {
        e->streamer = "TStreamerString";
        e->code = STRING;
    } else {
        bool is_tobject = !strcmp(e->type, "TAxis") || !strcmp(e->type, "TObjArray");
        e->streamer = is_tobject ? "TStreamerObject" : "TStreamerObjectAny";
        e->code = is_tobject ? OBJECT : ANY;
    }
}

static element parse_element(const class_layout *owner, const char *text, const char *end) {
    element e = {0};
    const char *space = memrchr(text, ' ', (size_t)(end - text));
    sscanf(space ? space + 1 : text, "%31[^;[][%31[^]]", e.name, e.counter);
    if (!space) {
        e.streamer = "TStreamerBase";
        e.base = class_named(e.name);
        e.code =
            !strcmp(e.name, "TObject") ? BASE_TOBJECT : !strcmp(e.name, "TNamed") * BASE_TNAMED;
        memcpy(e.type, "BASE", 5);
        return e;
    }
    memcpy(e.type, text, (size_t)(space - text));
    for (size_t i = 0; i < WF_COUNT_OF(numbers); i++) {
        if (strcmp(numbers[i].name, e.type) != 0) continue;
        e.code = numbers[i].code;
        e.size = numbers[i].size;
        classify_number(owner, &e);
        return e;
    }
    classify_object(&e);
    return e;
}

static void put_element(wf_text *out, const class_layout *owner, const element *e) {
    size_t pointer = wf_root_begin_pointer(out, e->streamer);
    size_t derived = wf_root_begin(out, e->base ? 3 : 2), common = wf_root_begin(out, 4);
    wf_root_put_tnamed(out, e->name, e->title);
    wf_root_put(out, (uint64_t)e->code, 4);
    wf_root_put(out, (uint64_t)e->size, 4);
    wf_root_put_zeros(out, 3 * 4);                        // fArrayLength, fArrayDim, fMaxIndex[0]
    wf_root_put(out, e->base ? e->base->checksum : 0, 4); // which ROOT keeps in fMaxIndex[1]
    wf_root_put_zeros(out, 3 * 4);
    wf_root_put_string(out, e->type);
    wf_root_end(out, common);
    if (e->base) wf_root_put(out, (uint64_t)e->base->version, 4);
    if (*e->counter) {
        wf_root_put(out, (uint64_t)owner->version, 4);
        wf_root_put_string(out, e->counter);
        wf_root_put_string(out, owner->name);
    }
    wf_root_end(out, derived);
    wf_root_end(out, pointer);
}

static void put_class(wf_text *out, const class_layout *layout) {
    size_t count = 0;
    for (const char *at = layout->members; *at; at++) count += *at == ';';
    size_t pointer = wf_root_begin_pointer(out, "TStreamerInfo"), info = wf_root_begin(out, 9);
    wf_root_put_tnamed(out, layout->name, "");
    wf_root_put(out, layout->checksum, 4);
    wf_root_put(out, (uint64_t)layout->version, 4);
    size_t elements = wf_root_begin_pointer(out, "TObjArray");
    size_t array = wf_root_begin_array(out, count);
    for (const char *at = layout->members, *end; (end = strchr(at, ';')); at = end + 1) {
        element e = parse_element(layout, at, end);
        put_element(out, layout, &e);
    }
    wf_root_end(out, array);
    wf_root_end(out, elements);
    wf_root_end(out, info);
    wf_root_end(out, pointer);
}

void wf_root_put_streamers(wf_text *out) {
    size_t list = wf_root_begin_list(out, WF_COUNT_OF(classes));
    for (size_t i = 0; i < WF_COUNT_OF(classes); i++) {
        put_class(out, &classes[i]);
        wf_root_put_string(out, "");
    }
    wf_root_end(out, list);
}
