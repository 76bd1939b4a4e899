// The ITEM_ROWS by ITEM_COLUMNS results that one work-item sums. With HALF_MATH, a run of 16 terms
// or fewer is summed in float16 before it joins a float32 sum.
const int ITEM_VECTORS = ITEM_COLUMNS / 4;
const int SUM_COUNT = ITEM_ROWS * ITEM_VECTORS;

vec4 sums[SUM_COUNT];  // [ITEM_VECTORS][ITEM_ROWS]

// Four terms of each row, and for each vector of columns its four rows.
Terms row_terms[ITEM_ROWS];
Terms column_terms[ITEM_VECTORS * 4];

#ifdef HALF_MATH
Real4 run_sums[SUM_COUNT];
#else
#define run_sums sums
#endif

void clear_sums() {
  FOR_EACH(n, SUM_COUNT) {
    sums[n] = vec4(0.0);
    run_sums[n] = Real4(0.0);
  }
}

void add_terms() {
  FOR_EACH(t, 4) FOR_EACH(j, ITEM_VECTORS) FOR_EACH(i, ITEM_ROWS) {
    const Real4 columns = factors_of(column_terms[4 * j + t]);
    run_sums[j * ITEM_ROWS + i] += factors_of(row_terms[i])[t] * columns;
  }
}

void end_run() {
#ifdef HALF_MATH
  FOR_EACH(n, SUM_COUNT) {
    sums[n] += vec4(run_sums[n]);
    run_sums[n] = Real4(0.0);
  }
#endif
}

// Moves the sums up, so that a loop can take each from the front. Its body is then compiled once,
// and the sums stay in registers.
void drop_sums(int count) {
  FOR_EACH(n, SUM_COUNT - count) {
    sums[n] = sums[n + count];
  }
}
