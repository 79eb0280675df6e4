EXTRA_DIST += tests/bench/against_cpu.py tests/bench/cpu_cases.py \
	tests/bench/against_cpu_provider.py tests/bench/cpu_networks.py
EXTRA_DIST += tests/bench/against_torch.py tests/bench/binding.py tests/bench/chart.py \
	tests/bench/random_blocks.py tests/bench/torch_blocks.py tests/bench/torch_cases.py \
	tests/bench/torch_drawn.py tests/bench/torch_training.py tests/bench/against_cuda.sh

# Built on request, by name.
EXTRA_PROGRAMS = against-driver against-clblast shared-memory start-up
CLEANFILES += against-driver against-clblast shared-memory start-up
against_driver_SOURCES = tests/bench/against_driver.c tests/bench/rivals.c tests/bench/rivals.h
against_driver_LDADD = libclatch.la libclatch-loader.la
against_clblast_SOURCES = tests/bench/against_clblast.c tests/bench/rivals.c tests/bench/rivals.h
against_clblast_LDADD = $(against_driver_LDADD) -lclblast
shared_memory_SOURCES = tests/bench/shared_memory.c tests/bench/rivals.c tests/bench/rivals.h
shared_memory_LDADD = $(against_driver_LDADD)
start_up_SOURCES = tests/bench/start_up.c
start_up_LDADD = libclatch-loader.la libbase.la
