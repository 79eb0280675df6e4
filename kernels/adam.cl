/* A step of Adam, in place. A work-item takes WIDTH adjacent weights. TYPES. */

enum {
    WEIGHTS,
    GRADIENT,
    MEANS,
    SQUARES,
    PEAKS,
    STEPS,
    RATE
};

#define LOAD(values, place, memory) \
    float ZEROED(values, WIDTH);    \
    if (types[place])               \
    load_vector(values, WIDTH, types[place], memory + at.of[place])
#define STORE(values, place, memory) \
    if (types[place])                \
    store_vector(values, WIDTH, types[place], memory + at.of[place])

KERNEL adam(kernel_layout layout, adam_params p, output weights, input gradient, output means,
            output squares, output peaks, input steps, input rate)
{
    const int types[MAX_OPERANDS] = {TYPES};
    if (global_index() >= p.vectors)
        return;
    const offsets at = locate(&layout, global_index());
    LOAD(weight, WEIGHTS, weights);
    LOAD(change, GRADIENT, gradient);
    LOAD(mean, MEANS, means);
    LOAD(square, SQUARES, squares);
    LOAD(peak, PEAKS, peaks);
    const float step = load(types[STEPS], steps + at.of[STEPS]);
    const float speed = types[RATE] ? p.rate * load(types[RATE], rate + at.of[RATE]) : p.rate;
    if (step <= 0)
        return;
    const float stride = speed / -expm1(step * p.log_betas[0]),
                unbiasing = 1 / -expm1(step * p.log_betas[1]);
    FOR_UNROLLED (int e = 0; e < WIDTH; e++) {
        change[e] = p.sign * change[e] + (p.added_decay != 0 ? p.added_decay * weight[e] : 0);
        mean[e] = p.betas[0] * mean[e] + p.shares[0] * change[e];
        square[e] = p.betas[1] * square[e] + p.shares[1] * change[e] * change[e];
        peak[e] = types[PEAKS] && !(peak[e] <= square[e] || isnan(square[e])) ? peak[e] : square[e];
        weight[e] = weight[e] * (1 - speed * p.decoupled_decay) -
                    stride * mean[e] / (sqrt(peak[e] * unbiasing) + p.epsilon);
    }
    STORE(weight, WEIGHTS, weights);
    STORE(mean, MEANS, means);
    STORE(square, SQUARES, squares);
    STORE(peak, PEAKS, peaks);
}
