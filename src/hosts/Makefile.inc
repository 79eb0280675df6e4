include src/hosts/example/Makefile.inc
