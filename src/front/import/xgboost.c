// xgboost.c: reads the boosted trees that XGBoost's save_model() writes.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "front/import/model.h"

typedef enum link_kind { IDENTITY, LOGIT, LOG, SOFTMAX } link_kind;

typedef struct objective {
    const char *name;
    link_kind link;
    bool has_prediction; // which undoes the link
} objective;

static const objective objectives[] = {{"reg:squarederror", IDENTITY, true},
                                       {"reg:linear", IDENTITY, true},
                                       {"reg:squaredlogerror", IDENTITY, true},
                                       {"reg:pseudohubererror", IDENTITY, true},
                                       {"reg:absoluteerror", IDENTITY, true},
                                       {"reg:quantileerror", IDENTITY, true},
                                       {"rank:pairwise", IDENTITY, true},
                                       {"rank:ndcg", IDENTITY, true},
                                       {"rank:map", IDENTITY, true},
                                       {"binary:logitraw", IDENTITY, true},
                                       {"binary:hinge", IDENTITY, false},
                                       {"binary:logistic", LOGIT, true},
                                       {"reg:logistic", LOGIT, true},
                                       {"count:poisson", LOG, true},
                                       {"reg:gamma", LOG, true},
                                       {"reg:tweedie", LOG, true},
                                       {"survival:cox", LOG, true},
                                       {"survival:aft", LOG, true},
                                       {"multi:softprob", SOFTMAX, true},
                                       {"multi:softmax", SOFTMAX, true}};

static const objective *find_objective(const wf_import_file *file, wf_json learner) {
    const char *name = wf_need_text(file, wf_json_get(learner, "objective"), "name");
    for (size_t i = 0; i < WF_COUNT_OF(objectives); i++)
        if (strcmp(name, objectives[i].name) == 0) return &objectives[i];
    wf_refuse(file, "the objective '%.100s' is not supported", name);
}

// Settings are strings.
static int32_t count_in(wf_json settings, const char *key) {
    const char *text = wf_json_text(wf_json_get(settings, key));
    long count = text ? strtol(text, NULL, 10) : 0;
    return count < 0 ? 0 : count > INT32_MAX ? INT32_MAX : (int32_t)count;
}

// One number, or a list with one for each output. The arithmetic is XGBoost's.
static const float *read_bases(const wf_import_file *file, wf_json settings, link_kind link,
                               int32_t count) {
    const char *text = wf_need_text(file, settings, "base_score");
    float *bases = WF_NEW(file->arena, float, (size_t)count);
    char *end = NULL;
    text += *text == '[';
    for (int32_t i = 0; i < count; i++) {
        float score = wf_parse_float(text, &end);
        if (end == text) wf_refuse(file, "its base_score is no number");
        bases[i] = link == LOGIT ? -logf(1.0F / score - 1.0F) : link == LOG ? logf(score) : score;
        if (*end == ',') text = end + 1;
    }
    return bases;
}

// Each takes an item of a list, and moves on.
static int32_t next_integer(const wf_import_file *file, wf_json *item) {
    bool is_flag = item->at && (*item->at == 't' || *item->at == 'f');
    double x = is_flag ? wf_json_is_true(*item) : wf_need_number(file, *item, "a value for a tree");
    *item = wf_json_next(*item);
    return x >= -1 && x < WF_MAX_TREE_NODES ? (int32_t)x : WF_MAX_TREE_NODES;
}

static float next_float(const wf_import_file *file, wf_json *item) {
    if (!item->at || !strchr("-0123456789IN", *item->at)) wf_refuse(file, "a tree lacks a cut");
    float x = wf_parse_float(item->at, NULL);
    *item = wf_json_next(*item);
    return x;
}

static void read_tree(const wf_import_file *file, wf_json tree, wf_forest *forest) {
    if (wf_json_first(wf_json_get(tree, "categories_nodes")).at)
        wf_refuse(file, "categorical splits are not supported");
    if (count_in(wf_json_get(tree, "tree_param"), "size_leaf_vector") > 1)
        wf_refuse(file, "trees with a vector in each leaf (multi_output_tree) are not supported");
    wf_json left = wf_json_first(wf_need_array(file, tree, "left_children"));
    wf_json right = wf_json_first(wf_need_array(file, tree, "right_children"));
    wf_json feature = wf_json_first(wf_need_array(file, tree, "split_indices"));
    wf_json cut = wf_json_first(wf_need_array(file, tree, "split_conditions"));
    wf_json missing_is_left = wf_json_first(wf_need_array(file, tree, "default_left"));
    int32_t root = forest->node_count;
    do {
        wf_tree_node node = {next_integer(file, &feature), root + next_integer(file, &left),
                             root + next_integer(file, &right), next_float(file, &cut),
                             !next_integer(file, &missing_is_left)};
        if (node.low < root) node.feature = -1;
        if (forest->node_count == WF_MAX_TREE_NODES)
            wf_refuse(file, "its trees have more than %d nodes", WF_MAX_TREE_NODES);
        WF_PUSH(file->arena, forest->nodes, forest->node_count, node);
    } while (left.at);
}

static const wf_forest *read_forest(const wf_import_file *file, wf_json booster) {
    const char *name = wf_need_text(file, booster, "name");
    if (strcmp(name, "gbtree") != 0) wf_refuse(file, "the booster '%.100s' is not supported", name);
    wf_forest *forest = WF_NEW(file->arena, wf_forest, 1);
    wf_json model = wf_json_get(booster, "model"),
            output = wf_json_first(wf_need_array(file, model, "tree_info"));
    WF_JSON_EACH (tree, wf_need_array(file, model, "trees")) {
        WF_PUSH(file->arena, forest->trees, forest->tree_count,
                ((struct wf_tree){forest->node_count, next_integer(file, &output)}));
        read_tree(file, tree, forest);
    }
    return forest;
}

void wf_read_xgboost(wf_model *model, const char *key) {
    static const char *keys[] = {"margin", "prediction"};
    wf_import_file *file = model->file;
    wf_json learner = wf_json_get(wf_import_json(file), "learner");
    if (!learner.at)
        wf_refuse(file, "it has no \"learner\", and so is not from XGBoost's save_model()");
    const objective *goal = find_objective(file, learner);
    model->format = "XGBoost";
    model->keys = keys;
    model->key_count = 1 + goal->has_prediction;
    wf_choose_output(model, key);

    wf_json settings = wf_json_get(learner, "learner_model_param");
    int32_t classes = count_in(settings, "num_class"), targets = count_in(settings, "num_target");
    wf_layer trees = {WF_LAYER_FOREST, .width = classes > 1 ? classes : targets > 1 ? targets : 1};
    if (trees.width > WF_MAX_WIDTH) wf_refuse(file, "it has more than %d outputs", WF_MAX_WIDTH);
    trees.x =
        wf_add_layer(model, (wf_layer){WF_LAYER_INPUT, .width = count_in(settings, "num_feature")});
    trees.values = read_bases(file, settings, goal->link, trees.width);
    trees.forest = read_forest(file, wf_json_get(learner, "gradient_booster"));
    const wf_layer *margin = wf_add_layer(model, trees);
    model->output = model->key == keys[0] || goal->link == IDENTITY ? margin
                    : goal->link == LOGIT ? wf_layer_sigmoid(model, margin)
                    : goal->link == LOG   ? wf_layer_call(model, "expf", margin)
                                          : wf_layer_softmax(model, margin, false);
}
