"""The ops that PyTorch's own decompositions serve. Those of the others may lead back to the op."""

from clatch.torch._registry import decompose

# Elementwise functions and their gradients.
decompose("""
    elu elu_backward frac gelu_backward glu glu_backward hardshrink hardsigmoid hardsigmoid_backward
    hardswish hardswish_backward hardtanh hardtanh_backward heaviside isneginf isposinf leaky_relu
    leaky_relu_backward lerp.Tensor log_sigmoid_backward log_sigmoid_forward logaddexp2 logit
    logit_backward mish mish_backward nan_to_num native_dropout_backward _prelu_kernel
    _prelu_kernel_backward sgn sigmoid_backward silu_backward sinc softplus softplus_backward
    softshrink special_entr special_xlog1py tanh_backward threshold xlogy.Tensor
""")
# Norms and losses.
decompose("""
    _batch_norm_with_update batch_norm_backward binary_cross_entropy binary_cross_entropy_backward
    huber_loss huber_loss_backward _log_softmax _log_softmax_backward_data mse_loss
    mse_loss_backward multi_margin_loss multilabel_margin_loss_forward native_batch_norm
    native_batch_norm_backward _native_batch_norm_legit _native_batch_norm_legit.no_stats
    native_group_norm native_group_norm_backward native_layer_norm native_layer_norm_backward
    nll_loss2d_backward nll_loss2d_forward nll_loss_backward nll_loss_forward _safe_softmax
    smooth_l1_loss smooth_l1_loss_backward _softmax _softmax_backward_data
""")
# Reductions and rearrangements.
decompose("""
    addr aminmax channel_shuffle col2im count_nonzero.dim_IntList grid_sampler_2d im2col
    isin.Tensor_Tensor isin.Tensor_Scalar isin.Scalar_Tensor linalg_cross linalg_vector_norm
    max_unpool2d max_unpool3d nansum renorm trace unfold_backward
""")
