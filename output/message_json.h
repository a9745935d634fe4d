/* The model as JSON. What is unknown is null. */
#pragma once
#include "base/json.h"
#include "model/alert.h"

/* These add members to an object that is already open. */
void summary_write_members(const struct summary *summary, struct json *json);
void alert_write_members(const struct alert *alert, struct json *json);
void run_label_write_members(const struct run_label *label, struct json *json);
void pacing_counts_write_members(const struct pacing_counts *counts, struct json *json);

void frame_counts_write_json(const struct frame_counts *counts, struct json *json, const char *key);
void explanation_write_json(const struct explanation *explanation, struct json *json, const char *key);
void losses_write_json(const struct losses *losses, struct json *json, const char *key);
void facts_write_json(const struct fact_list *facts, struct json *json, const char *key);

/* `origin_ns` is where offsets count from. */
void late_frames_write_json(const struct late_frame *frames, size_t count, int64_t origin_ns, struct json *json,
                            const char *key);
void signatures_write_json(const struct signature_cost *list, size_t count, struct json *json);
void causes_write_json(const struct cause_evidence *ranked, size_t count, struct json *json);

/* Opens the object and returns true, or writes null in its place. */
bool json_open_if(bool is_known, struct json *json, const char *key);

/* NAN for UNKNOWN. */
double milliseconds_of(int64_t duration_ns);
