# A report on a file holds more than the model declares, such as the kernel's totals, so only jankd has its writers.
jankd_module(report_output USES output analysis)
