jankd_module(history USES base model output transport PkgConfig::ZSTD)
