# The short way in. CMakeLists.txt is the build itself.
#
#   make            builds build/warpfold, and build/warpfold-mpi if there is an MPI
#   make demo       installs what is missing, builds, and runs a toy simulation on every device
#   make test       installs what is missing, builds, and runs all tests
#   make test-gpu   runs the tests with a CUDA GPU required; installs nothing
#   make test-threads
#                   runs the tests that use threads under the thread sanitizer
#   make test-toolchains
#                   tries the oldest compilers and NVRTCs, and aarch64 under qemu-user
#   make fuzz       fuzzes each parser for FUZZ_SECONDS, or only those in FUZZ
#   make bench      runs the benchmarks, and rewrites docs/performance.md; BENCH has its options
#   make lint       checks format, style, types and layers

BUILD ?= build
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
GPU_DEVICES ?= reference,cpu,cuda,opencl
FUZZ_SECONDS ?= 60

MAKEFLAGS += --no-print-directory
.NOTPARALLEL:
.PHONY: all demo test test-gpu test-threads test-toolchains fuzz bench lint format clean with-tests

# CMake looks again each time, so that it finds an MPI or a Python that was installed since.
all:
	@test -f $(BUILD)/compile_commands.json || first=-DWARPFOLD_TESTS=OFF; \
		cmake -S . -B $(BUILD) $$first $(CMAKE_FLAGS)
	cmake --build $(BUILD) --parallel $(JOBS) --target programs

with-tests:
	cmake -S . -B $(BUILD) -DWARPFOLD_TESTS=ON $(CMAKE_FLAGS)
	cmake --build $(BUILD) --parallel $(JOBS)

demo:
	@tools/setup.sh build
	@$(MAKE) all
	@tools/demo.sh $(BUILD)/warpfold

test:
	@tools/setup.sh test
	@$(MAKE) with-tests
	tools/test.sh $(BUILD) $(JOBS)

test-gpu: with-tests
	$(BUILD)/warpfold run examples/integral.wf -n 1000 --device cuda
	WARPFOLD_TEST_DEVICES=$(GPU_DEVICES) tools/test.sh $(BUILD) $(JOBS)

bench: all
	$(or $(PYTHON),$(wildcard .venv/bin/python),python3) bench/run.py --build $(BUILD) $(BENCH)

test-threads:
	@tools/setup.sh test
	tools/test-threads.sh $(BUILD)-threads $(JOBS)

test-toolchains:
	@tools/setup.sh toolchains
	@$(MAKE) with-tests
	tools/test-toolchains.sh $(BUILD) $(JOBS)

fuzz:
	@tools/setup.sh fuzz
	@$(MAKE) all
	cmake -S . -B $(BUILD)-fuzz -DCMAKE_C_COMPILER=clang -DWARPFOLD_FUZZ=ON
	cmake --build $(BUILD)-fuzz --parallel $(JOBS)
	PYTHONPATH=tests tools/python.sh -m fuzz $(BUILD)/warpfold $(BUILD)-fuzz $(FUZZ_SECONDS) $(FUZZ)

lint:
	@tools/setup.sh lint
	cmake -S . -B $(BUILD) -DWARPFOLD_TESTS=ON $(CMAKE_FLAGS)
	tools/lint.sh $(BUILD) $(JOBS)

format:
	tools/lint.sh --fix

clean:
	rm -rf $(BUILD)
