// Goes in front of each program, which defines @run. Prints how many results were checked, how
// many of them were wrong, how many were NaN, and whether the runtime reports a failure.

llvm.func @clatch_mlir_error() -> !llvm.ptr

memref.global "private" @tallies : memref<3xi64> = dense<0>

// A multiple of 2^-15 from -1 up to 1, from a hash of both arguments.
func.func @random(%seed: index, %index: index) -> f32 {
  %multiplier = arith.constant 0x5851F42D4C957F2D : index
  %c29 = arith.constant 29 : index
  %c48 = arith.constant 48 : index
  %step = arith.constant 3.0517578125e-05 : f32
  %base = arith.shli %seed, %c29 : index
  %key = arith.addi %base, %index : index
  %spread = arith.muli %key, %multiplier : index
  %high = arith.shrui %spread, %c29 : index
  %folded = arith.xori %spread, %high : index
  %mixed = arith.muli %folded, %multiplier : index
  %top = arith.shrsi %mixed, %c48 : index
  %integer = arith.index_cast %top : index to i32
  %whole = arith.sitofp %integer : i32 to f32
  %value = arith.mulf %whole, %step : f32
  return %value : f32
}

func.func @random64(%seed: index, %index: index) -> f64 {
  %narrow = func.call @random(%seed, %index) : (index, index) -> f32
  %value = arith.extf %narrow : f32 to f64
  return %value : f64
}

func.func @randomise(%seed: index, %values: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %count = memref.dim %values, %c0 : memref<?xf32>
  scf.for %i = %c0 to %count step %c1 {
    %value = func.call @random(%seed, %i) : (index, index) -> f32
    memref.store %value, %values[%i] : memref<?xf32>
  }
  return
}

func.func @tally(%which: index, %counts: i1) {
  %tallies = memref.get_global @tallies : memref<3xi64>
  %before = memref.load %tallies[%which] : memref<3xi64>
  %step = arith.extui %counts : i1 to i64
  %after = arith.addi %before, %step : i64
  memref.store %after, %tallies[%which] : memref<3xi64>
  return
}

func.func @expect64(%actual: f64, %expected: f64, %tolerance: f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %true = arith.constant true
  %difference = arith.subf %actual, %expected : f64
  %error = math.absf %difference : f64
  %is_wrong = arith.cmpf ugt, %error, %tolerance : f64
  %is_nan = arith.cmpf uno, %actual, %actual : f64
  func.call @tally(%c0, %true) : (index, i1) -> ()
  func.call @tally(%c1, %is_wrong) : (index, i1) -> ()
  func.call @tally(%c2, %is_nan) : (index, i1) -> ()
  return
}

func.func @expect(%actual: f32, %expected: f64, %tolerance: f64) {
  %wide = arith.extf %actual : f32 to f64
  func.call @expect64(%wide, %expected, %tolerance) : (f64, f64, f64) -> ()
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  func.call @run() : () -> ()
  %tallies = memref.get_global @tallies : memref<3xi64>
  scf.for %i = %c0 to %c3 step %c1 {
    %count = memref.load %tallies[%i] : memref<3xi64>
    vector.print %count : i64
  }
  %error = llvm.call @clatch_mlir_error() : () -> !llvm.ptr
  %null = llvm.mlir.zero : !llvm.ptr
  %has_failed = llvm.icmp "ne" %error, %null : !llvm.ptr
  vector.print %has_failed : i1
  return
}
