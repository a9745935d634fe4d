/* A run and the fleet's history: it is judged by earlier runs, and its verdict is kept for later ones. */
#pragma once
#include "ctl/client.h"
#include "model/budget.h"

/* Adds budgets that follow from the latest like runs with `tags`, on any rack; or to `result` a doubt. */
void run_history_add_baseline(const struct options *options, const struct run_label *tags, struct budgets *budgets,
                              struct run_result *result);

/* Tells the chosen rack what only this side knows. A failure is only logged. */
void run_history_report(struct client *client, const struct budgets *budgets, const struct run_result *result);
