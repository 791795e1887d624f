# Builds llama.cpp from SOURCE for the tests: quickly, with only the CPU's kernels optimized.
cmake_minimum_required(VERSION 3.21)
project(engine C CXX)

set(BUILD_SHARED_LIBS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
set(CMAKE_C_FLAGS_RELEASE "-O1 -DNDEBUG")
set(CMAKE_CXX_FLAGS_RELEASE "-O0 -DNDEBUG")
foreach(option NATIVE OPENMP LLAMAFILE CCACHE)
    set(GGML_${option} OFF CACHE BOOL "")
endforeach()
foreach(option SSE42 AVX AVX2 FMA F16C)
    set(GGML_${option} ON CACHE BOOL "")
endforeach()

# Debian's MinGW lacks a structure that ggml uses from Windows 8 on.
add_compile_definitions(_WIN32_WINNT=0x0601)
# GCC spills AVX registers to a stack that Windows aligns to only 16 bytes.
add_compile_options(-w -Wa,-mbig-obj,-muse-unaligned-vector-move)
add_link_options(-s)

add_subdirectory(${SOURCE} llama.cpp)
target_compile_options(ggml-cpu PRIVATE -O2)
