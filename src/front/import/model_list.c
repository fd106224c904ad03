// model_list.c: describes a model: in words, as a declaration, or as JSON.
#include <string.h>

#include "base/json_write.h"
#include "base/unicode.h"
#include "front/import/describe.h"
#include "front/import/model.h"

const char *wf_model_declaration(const wf_model *model, const char *name) {
    wf_text text = {0};
    int32_t scores = model->output->width;
    wf_text_printf(&text, "model %s ", scores == 1 ? "float" : "void");
    wf_put_identifier(&text, name);
    for (int i = 0; i < model->input_count; i++)
        wf_text_printf(&text, "%sconst float x%.0d[%d]", i ? ", " : "(",
                       model->input_count > 1 ? i + 1 : 0, model->layers[i]->width);
    if (scores > 1) wf_text_printf(&text, ", float y[%d]", scores);
    wf_text_put(&text, ")");
    return wf_import_keep(model->file, WF_OK, &text);
}

static const char *stem_of(const wf_import_file *file) {
    const char *slash = strrchr(file->path, '/'), *name = slash ? slash + 1 : file->path;
    return wf_arena_copy(file->arena, name, strcspn(name, "."));
}

void wf_describe_model(wf_import_file *file, unsigned flags, wf_text *out) {
    const wf_model *model = wf_model_read(file, NULL);
    const char *declaration = wf_model_declaration(model, stem_of(file));
    uint64_t features = 0, trees = 0, weights = 0;
    const float *counted = NULL; // a layer may be there again, with its bias
    for (int i = 0; i < model->layer_count; i++) {
        const wf_layer *layer = model->layers[i];
        if (layer->kind == WF_LAYER_INPUT) features += (uint64_t)layer->width;
        if (layer->forest) trees += (uint64_t)layer->forest->tree_count;
        if (!layer->weights || layer->weights == counted) continue;
        weights += (uint64_t)layer->width * (uint64_t)layer->x->width;
        counted = layer->weights;
    }
    if (flags & WF_AS_JSON) {
        wf_text_put(out, "{");
        wf_json_put_string(out, "format", model->format);
        wf_json_put_string(out, "hash", file->hash);
        wf_json_put_count(out, "features", features);
        wf_json_put_count(out, "scores", (uint64_t)model->output->width);
        wf_json_put_count(out, "trees", trees);
        wf_json_put_count(out, "weights", weights);
        wf_json_key(out, "outputs");
        wf_json_strings(out, model->keys, (size_t)model->key_count);
        wf_text_put(out, "}\n");
    } else if (flags & WF_AS_INPUTS) {
        wf_text_printf(out, "%s", declaration);
        wf_put_from(out, model->key);
        wf_text_put(out, ";\n");
    } else {
        wf_text_printf(out, "%s model\n  features  %d\n  scores    %d\n", model->format,
                       (int)features, model->output->width);
        if (trees) wf_text_printf(out, "  trees     %.0f\n", (double)trees);
        if (weights) wf_text_printf(out, "  weights   %.0f\n", (double)weights);
        for (int i = 0; i < model->key_count; i++) {
            wf_text_put(out, i ? ", " : "  outputs   ");
            wf_text_put_harmless(out, model->keys[i]);
        }
        wf_text_put(out, "\n");
    }
}
