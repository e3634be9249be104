//! The types that count as numbers.

mod slice;

pub(crate) use slice::{CHUNK, Numbers};

/// Any float, integer or `bool`, or a reference to one.
///
/// With the `half` feature, `half::f16` and `half::bf16` are numbers too. The trait is sealed.
pub trait Number: Sealed + Copy + Send + Sync {}

/// Has functions rather than methods, so that it adds no names to users' types.
pub trait Sealed: Sized {
    const CLASS: Class;

    fn tensorlog_f64(value: Self) -> f64;

    /// The exact value of an integer.
    fn tensorlog_i128(value: Self) -> i128;

    fn tensorlog_f32s(values: &[Self], out: &mut [f32])
    where
        Self: Copy,
    {
        for (out, &value) in out.iter_mut().zip(values) {
            *out = Self::tensorlog_f64(value) as f32;
        }
    }

    fn tensorlog_erase(values: &[Self]) -> Numbers<'_>
    where
        Self: Number,
    {
        Numbers::other(values)
    }
}

/// What matters about a number's type once the type itself is erased.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Bool,
    U8,
    I16,
    /// `i8` and `u16`.
    SmallInteger,
    I32,
    LargeInteger,
    /// `f32` and narrower.
    F32,
    F64,
}

impl Class {
    pub(crate) fn fits_f32(self) -> bool {
        !matches!(self, Self::I32 | Self::LargeInteger | Self::F64)
    }
}

/// A value as a scalar is stored.
#[inline]
pub(crate) fn to_f32<T: Number>(value: T) -> f32 {
    to_f64(value) as f32
}

#[inline]
pub(crate) fn to_f64<T: Number>(value: T) -> f64 {
    T::tensorlog_f64(value)
}

/// A number of any type, for lists that mix them.
///
/// ```
/// use tensorlog::{Scalar, SummaryWriter};
/// # let dir = tempfile::tempdir()?;
/// let writer = SummaryWriter::new(&dir)?;
///
/// let (loss, lr, tokens) = (0.3_f32, 1e-3_f64, 4096_usize);
/// writer.add_metrics([("loss", Scalar::from(loss)), ("lr", lr.into()), ("tokens", tokens.into())], 1)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scalar(f64);

/// Implements the traits for one type, given its class and its conversion to `f64`.
macro_rules! number {
    ($type:ty, $class:ident, |$value:ident| $to_f64:expr, $to_i128:expr $(, $extra:item)?) => {
        impl Number for $type {}

        impl Sealed for $type {
            const CLASS: Class = Class::$class;

            #[inline]
            fn tensorlog_f64($value: Self) -> f64 {
                $to_f64
            }

            fn tensorlog_i128($value: Self) -> i128 {
                $to_i128
            }

            $($extra)?
        }

        impl From<&$type> for Scalar {
            fn from(value: &$type) -> Self {
                Self(to_f64(value))
            }
        }
    };
}

macro_rules! primitive {
    ($type:ty, $($rest:tt)*) => {
        number!($type, $($rest)*);

        impl From<$type> for Scalar {
            fn from(value: $type) -> Self {
                Self(to_f64(value))
            }
        }
    };
}

macro_rules! integers {
    ($($class:ident: $($type:ty)*;)*) => {$($(
        primitive!($type, $class, |n| n as f64, i128::try_from(n).unwrap_or(i128::MAX));
    )*)*};
}

/// For the types that summaries read in place.
macro_rules! borrowed {
    ($type:ty, $class:ident) => {
        primitive!(
            $type,
            $class,
            |n| f64::from(n),
            n as i128,
            fn tensorlog_erase(values: &[Self]) -> Numbers<'_> {
                Numbers::$class(values)
            }
        );
    };
}

#[cfg(feature = "half")]
macro_rules! halves {
    ($($type:ty)*) => {$(
        primitive!($type, F32, |n| n.to_f64(), n.to_f64() as i128,
            fn tensorlog_f32s(values: &[Self], out: &mut [f32]) {
                half::slice::HalfFloatSliceExt::convert_to_f32_slice(values, out);
            }
        );
    )*};
}

borrowed!(f32, F32);
borrowed!(f64, F64);
borrowed!(u8, U8);
integers! {
    I16: i16;
    SmallInteger: i8 u16;
    I32: i32;
    LargeInteger: u32 i64 u64 i128 u128 isize usize;
}
primitive!(bool, Bool, |flag| f64::from(u8::from(flag)), i128::from(flag));
number!(Scalar, F64, |scalar| scalar.0, scalar.0 as i128);
#[cfg(feature = "half")]
halves!(half::f16 half::bf16);

impl<T: Number> Number for &T {}

impl<T: Number> Sealed for &T {
    const CLASS: Class = T::CLASS;

    #[inline]
    fn tensorlog_f64(value: Self) -> f64 {
        T::tensorlog_f64(*value)
    }

    fn tensorlog_i128(value: Self) -> i128 {
        T::tensorlog_i128(*value)
    }
}
