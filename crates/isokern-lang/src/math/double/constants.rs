//! Printed by `scripts/maths_constants.py`: change that, not this.

#![allow(clippy::approx_constant, clippy::excessive_precision)]

use crate::func;

// Each `_LOW` is what rounding took from the constant before it.
pub const LN_2: f64 = 0.6931471805599453;
pub const LN_2_LOW: f64 = 2.3190468138462996e-17;
pub const LOG2_E: f64 = 1.4426950408889634;
pub const LOG2_E_LOW: f64 = 2.0355273740931033e-17;
pub const LOG10_E: f64 = 0.4342944819032518;
pub const LOG10_E_LOW: f64 = 1.098319650216765e-17;
pub const LOG10_2: f64 = 0.3010299956639812;
pub const LOG10_2_LOW: f64 = -2.8037281277851704e-18;
pub const TWO_THIRDS: f64 = 0.6666666666666666;
pub const TWO_THIRDS_LOW: f64 = 3.700743415417188e-17;
pub const HALF_PI: f64 = 1.5707963267948966;
pub const HALF_PI_LOW: f64 = 6.123233995736766e-17;
pub const HALF_PI_LOWEST: f64 = -1.4973849048591698e-33;
pub const TWO_OVER_PI: f64 = 0.6366197723675814;
pub const ROOT_HALF: f64 = 0.7071067811865476;
/// From here on, `erf` rounds to 1.
pub const ERF_LIMIT: f64 = 6.0;
/// 2/π in binary. The first word is the integer part.
pub const TWO_OVER_PI_WORDS: [u64; 20] = [
    0x0000000000000000,
    0xa2f9836e4e441529,
    0xfc2757d1f534ddc0,
    0xdb6295993c439041,
    0xfe5163abdebbc561,
    0xb7246e3a424dd2e0,
    0x06492eea09d1921c,
    0xfe1deb1cb129a73e,
    0xe88235f52ebb4484,
    0xe99c7026b45f7e41,
    0x3991d639835339f4,
    0x9c845f8bbdf9283b,
    0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f,
    0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea,
    0x6bfb5fb11f8d5d08,
    0x56033046fc7b6bab,
];

/// `(exp(x) - 1) / x`, on [-0.3467, 0.3467].
/// It adds at most 0.03 ULP to the result.
#[func]
pub fn exp_slope(x: f64) -> f64 {
    let p = x.mul_add(2.5017064675782363e-08, 2.76305105562246e-07);
    let p = p.mul_add(x, 2.7557536313894623e-06);
    let p = p.mul_add(x, 2.480149232291703e-05);
    let p = p.mul_add(x, 0.00019841269557471298);
    let p = p.mul_add(x, 0.0013888888944433816);
    let p = p.mul_add(x, 0.008333333333474021);
    let p = p.mul_add(x, 0.041666666666526776);
    let p = p.mul_add(x, 0.16666666666666438);
    let p = p.mul_add(x, 0.5000000000000011);
    p.mul_add(x, 1.0)
}

/// `(exp2(x) - 1) / x`, on [-0.5000, 0.5000].
/// It adds at most 0.04 ULP to the result.
#[func]
pub fn exp2_slope(x: f64) -> f64 {
    let p = x.mul_add(4.4113615442841393e-10, 7.073992504759144e-09);
    let p = p.mul_add(x, 1.017837838770484e-07);
    let p = p.mul_add(x, 1.3215433961156662e-06);
    let p = p.mul_add(x, 1.5252732982455689e-05);
    let p = p.mul_add(x, 0.000154035304600273);
    let p = p.mul_add(x, 0.0013333558147440561);
    let p = p.mul_add(x, 0.009618129107591524);
    let p = p.mul_add(x, 0.05550410866481627);
    let p = p.mul_add(x, 0.2402265069591014);
    p.mul_add(x, 0.6931471805599454)
}

/// `(exp(x) - 1 - x) / x²`, on [-0.3467, 0.3467].
/// It adds at most 0.18 ULP to the result.
#[func]
pub fn exp_tail(x: f64) -> f64 {
    let p = x.mul_add(2.5056668077445103e-08, 2.7626322178074573e-07);
    let p = p.mul_add(x, 2.7557399070183422e-06);
    let p = p.mul_add(x, 2.4801504460444485e-05);
    let p = p.mul_add(x, 0.00019841269727581158);
    let p = p.mul_add(x, 0.0013888888932364937);
    let p = p.mul_add(x, 0.008333333333386119);
    let p = p.mul_add(x, 0.04166666666657366);
    let p = p.mul_add(x, 0.16666666666666594);
    p.mul_add(x, 0.5000000000000006)
}

/// `(sinh(x) - x) / x³`, of `x²`, on [0.0000, 0.1202].
/// It adds at most 0.00 ULP to the result.
#[func]
pub fn sinh_tail(x: f64) -> f64 {
    let p = x.mul_add(2.5109146161427053e-08, 2.755724386708422e-06);
    let p = p.mul_add(x, 0.00019841269886506065);
    let p = p.mul_add(x, 0.008333333333321457);
    p.mul_add(x, 0.16666666666666677)
}

/// `(cosh(x) - 1) / x²`, of `x²`, on [0.0000, 0.1202].
/// It adds at most 0.03 ULP to the result.
#[func]
pub fn cosh_tail(x: f64) -> f64 {
    let p = x.mul_add(2.763099506526474e-07, 2.480149080827751e-05);
    let p = p.mul_add(x, 0.001388888894610071);
    let p = p.mul_add(x, 0.041666666666519296);
    p.mul_add(x, 0.5000000000000012)
}

/// `(ln(1 + x) - x) / x²`, on [-0.2929, 0.4142].
/// It adds at most 0.07 ULP to the result.
#[func]
pub fn ln_tail(x: f64) -> f64 {
    let p = x.mul_add(0.026111563482318533, -0.05996252114575641);
    let p = p.mul_add(x, 0.0652642908149704);
    let p = p.mul_add(x, -0.056807458182088794);
    let p = p.mul_add(x, 0.05660687448244413);
    let p = p.mul_add(x, -0.061942153931460804);
    let p = p.mul_add(x, 0.06685635159937071);
    let p = p.mul_add(x, -0.07149914178806344);
    let p = p.mul_add(x, 0.07691459702562052);
    let p = p.mul_add(x, -0.08332868242243248);
    let p = p.mul_add(x, 0.09090926106916626);
    let p = p.mul_add(x, -0.10000017660474235);
    let p = p.mul_add(x, 0.11111111137704512);
    let p = p.mul_add(x, -0.1249999961419938);
    let p = p.mul_add(x, 0.14285714279005143);
    let p = p.mul_add(x, -0.16666666671176575);
    let p = p.mul_add(x, 0.20000000000089907);
    let p = p.mul_add(x, -0.2499999999997649);
    let p = p.mul_add(x, 0.33333333333333015);
    p.mul_add(x, -0.5000000000000003)
}

/// `(ln((1 + x) / (1 - x)) - 2x - 2x³/3) / x⁵`, of `x²`, on [0.0000, 0.0294].
/// It adds at most 0.07 ULP to the result.
#[func]
pub fn ln_ratio_tail(x: f64) -> f64 {
    let p = x.mul_add(0.1319624496941331, 0.1325682583022836);
    let p = p.mul_add(x, 0.15386757029742335);
    let p = p.mul_add(x, 0.181817843725287);
    let p = p.mul_add(x, 0.22222222519876356);
    let p = p.mul_add(x, 0.28571428570099733);
    p.mul_add(x, 0.40000000000002256)
}

/// `(sin(x) - x) / x³`, of `x²`, on [0.0000, 0.6169].
/// It adds at most 0.03 ULP to the result.
#[func]
pub fn sin_tail(x: f64) -> f64 {
    let p = x.mul_add(1.589596927226776e-10, -2.505074271173219e-08);
    let p = p.mul_add(x, 2.7557313584370624e-06);
    let p = p.mul_add(x, -0.0001984126982946317);
    let p = p.mul_add(x, 0.008333333333321922);
    p.mul_add(x, -0.1666666666666663)
}

/// `(cos(x) - 1) / x²`, of `x²`, on [0.0000, 0.6169].
/// It adds at most 0.00 ULP to the result.
#[func]
pub fn cos_tail(x: f64) -> f64 {
    let p = x.mul_add(-1.1357969953540261e-11, 2.0875688864701278e-09);
    let p = p.mul_add(x, -2.755731408155173e-07);
    let p = p.mul_add(x, 2.4801587288469695e-05);
    let p = p.mul_add(x, -0.0013888888888872349);
    let p = p.mul_add(x, 0.04166666666666659);
    p.mul_add(x, -0.5)
}

/// `(tan(x) - x) / x³`, of `x²`, on [0.0000, 0.6169].
/// It adds at most 0.11 ULP to the result.
#[func]
pub fn tan_tail(x: f64) -> f64 {
    let p = x.mul_add(2.0849983635989768e-05, -4.482110640786249e-05);
    let p = p.mul_add(x, 8.934899633055967e-05);
    let p = p.mul_add(x, -2.6272822441245683e-05);
    let p = p.mul_add(x, 0.00013644425632430734);
    let p = p.mul_add(x, 0.00022241986220270736);
    let p = p.mul_add(x, 0.0005950508816266736);
    let p = p.mul_add(x, 0.001454761347390684);
    let p = p.mul_add(x, 0.00359228850510614);
    let p = p.mul_add(x, 0.00886321923021224);
    let p = p.mul_add(x, 0.02186948960409848);
    let p = p.mul_add(x, 0.05396825392688538);
    let p = p.mul_add(x, 0.13333333333414127);
    p.mul_add(x, 0.3333333333333278)
}

/// `(asin(x) - x) / x³`, of `x²`, on [0.0000, 0.2500].
/// It adds at most 0.13 ULP to the result.
#[func]
pub fn asin_tail(x: f64) -> f64 {
    let p = x.mul_add(0.03191270764913487, -0.016224939259348484);
    let p = p.mul_add(x, 0.01952873662693419);
    let p = p.mul_add(x, 0.0065277890306490996);
    let p = p.mul_add(x, 0.012169258372472812);
    let p = p.mul_add(x, 0.013885227709666565);
    let p = p.mul_add(x, 0.01735970562326097);
    let p = p.mul_add(x, 0.022371757987546214);
    let p = p.mul_add(x, 0.03038195913989168);
    let p = p.mul_add(x, 0.04464285682824801);
    let p = p.mul_add(x, 0.07500000000337126);
    p.mul_add(x, 0.16666666666665408)
}

/// `(atan(x) - x) / x³`, of `x²`, on [0.0000, 1.0000].
/// It adds at most 0.04 ULP to the result.
#[func]
pub fn atan_tail(x: f64) -> f64 {
    let p = x.mul_add(1.3230119917150563e-05, -0.00015221282516034856);
    let p = p.mul_add(x, 0.0008315698738787195);
    let p = p.mul_add(x, -0.0028856464706873376);
    let p = p.mul_add(x, 0.00719797344040628);
    let p = p.mul_add(x, -0.013902725870828725);
    let p = p.mul_add(x, 0.021987260443264513);
    let p = p.mul_add(x, -0.02990591799270997);
    let p = p.mul_add(x, 0.03664328278277397);
    let p = p.mul_add(x, -0.04219250441741424);
    let p = p.mul_add(x, 0.04722351339989948);
    let p = p.mul_add(x, -0.05253527777256626);
    let p = p.mul_add(x, 0.0588053006159385);
    let p = p.mul_add(x, -0.06666404471412263);
    let p = p.mul_add(x, 0.07692279895497083);
    let p = p.mul_add(x, -0.09090907008420078);
    let p = p.mul_add(x, 0.11111111007379584);
    let p = p.mul_add(x, -0.14285714282589365);
    let p = p.mul_add(x, 0.19999999999951767);
    p.mul_add(x, -0.3333333333333307)
}

/// `erf(x) / x - 1`, of `x²`, on [0.0000, 1.0000].
/// It adds at most 0.12 ULP to the result.
#[func]
pub fn erf_near_zero(x: f64) -> f64 {
    let p = x.mul_add(-7.768621182124723e-10, 1.3704699598325164e-08);
    let p = p.mul_add(x, -1.620473142888836e-07);
    let p = p.mul_add(x, 1.644690415187458e-06);
    let p = p.mul_add(x, -1.4924691757998807e-05);
    let p = p.mul_add(x, 0.00012055292365445404);
    let p = p.mul_add(x, -0.0008548325882416795);
    let p = p.mul_add(x, 0.005223977604950295);
    let p = p.mul_add(x, -0.02686617064293323);
    let p = p.mul_add(x, 0.11283791670942668);
    let p = p.mul_add(x, -0.3761263890318346);
    p.mul_add(x, 0.12837916709551256)
}

/// `ln(erfc(x)) + x²`, of `x - 1`, on [0.0000, 5.0000].
/// It adds at most 0.07 ULP to the result.
#[func]
pub fn ln_scaled_erfc(x: f64) -> f64 {
    let p = x.mul_add(-4.9192094335101126e-12, 1.2052420786250295e-10);
    let p = p.mul_add(x, -1.3310187937685662e-09);
    let p = p.mul_add(x, 8.589304017348192e-09);
    let p = p.mul_add(x, -3.366856099047191e-08);
    let p = p.mul_add(x, 5.877678777541142e-08);
    let p = p.mul_add(x, 2.03285015712569e-07);
    let p = p.mul_add(x, -2.129702488890686e-06);
    let p = p.mul_add(x, 9.668956976941094e-06);
    let p = p.mul_add(x, -2.7197045881839358e-05);
    let p = p.mul_add(x, 2.629520944435625e-05);
    let p = p.mul_add(x, 0.00023731689804371638);
    let p = p.mul_add(x, -0.0019779013491194363);
    let p = p.mul_add(x, 0.01003382520460335);
    let p = p.mul_add(x, -0.04156109802810426);
    let p = p.mul_add(x, 0.15689274364078723);
    let p = p.mul_add(x, -0.6389675142347818);
    p.mul_add(x, -0.8496055099332482)
}
