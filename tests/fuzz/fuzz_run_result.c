/* Whatever is accepted as a result can be judged and written in every form, and its JSON reads back. */
#include <assert.h>
#include <stdlib.h>

#include "base/text.h"
#include "model/budget.h"
#include "output/result_forms.h"

static void write_and_read_back(const struct run_result *result)
{
    struct run_result *copy = run_result_new();
    struct error err;
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);

    run_result_write_json(result, out);
    fflush(out);
    if (run_result_read_json(copy, bytes_of(text, size), &err) < 0)
        abort();
    run_result_write_junit(result, out);
    run_result_write_markdown(result, out);
    run_result_write_text(result, out);
    fclose(out);
    free(text);
    free(copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct run_result *result = run_result_new();
    struct budgets budgets = {.min_frames = 1};
    struct error err = {""};
    char budget[2 * RUN_NAME_MAX];

    text_clean(budget, sizeof budget, bytes_of(data, size));
    if (budgets_add(&budgets, budget, &err) == 0) {
        budgets_judge(&budgets, result);
        assert(result->verdict != RUN_PASS); /* Nothing was measured. */
        write_and_read_back(result);
    } else if (run_result_read_json(result, bytes_of(data, size), &err) == 0) {
        write_and_read_back(result);
        if (budgets_add(&budgets, "missed_percent<20", &err) < 0 ||
            budgets_add(&budgets, "frame_time_p99<=33ms", &err) < 0)
            abort();
        budgets_judge(&budgets, result);
    }
    free(result);
    return 0;
}
