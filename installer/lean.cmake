# Trims llama.cpp's build to what lsp-llm loads, and optimizes only the code that runs for each token.
# CMake reads this file right after llama.cpp's project(). Check it whenever the engine's pin moves.

# Plain variables, because llama-cpp-python forces the cache entries of these names on.
set(LLAMA_BUILD_COMMON OFF)
if(NOT LSP_LLM_BACKEND STREQUAL "metal")
    set(GGML_METAL OFF)
endif()

function(lsp_llm_optimize_what_is_hot)
    # These run once for a model, or never: lsp-llm has its own sampler and chat templates.
    # The files under models/ only describe graphs, which ggml computes.
    set(cold_names "llama(-(adapter|arch|chat|grammar|model|model-loader|model-saver|quant|sampler))?")
    set(cold_pattern "(^|/)(models/[^/]+|${cold_names}|unicode-data)\\.cpp$")

    get_target_property(folder llama SOURCE_DIR)
    get_target_property(hot llama SOURCES)
    set(cold ${hot})
    list(FILTER cold INCLUDE REGEX "${cold_pattern}")
    list(FILTER hot EXCLUDE REGEX "${cold_pattern}")

    # The linker keeps the first copy of a template, such as the tokenizer's std::regex.
    set_property(TARGET llama PROPERTY SOURCES ${hot} ${cold})

    # The hot files are the ones marked, because a file with options leaves the unity build.
    target_compile_options(llama PRIVATE -O0)
    list(TRANSFORM hot PREPEND "${folder}/")
    set_source_files_properties(${hot} TARGET_DIRECTORY llama PROPERTIES COMPILE_OPTIONS -O3)
endfunction()

if(NOT MSVC)
    cmake_language(DEFER CALL lsp_llm_optimize_what_is_hot)
endif()
# Only the multimodal library uses it.
cmake_language(DEFER CALL set_target_properties vendor-hash PROPERTIES EXCLUDE_FROM_ALL ON)
