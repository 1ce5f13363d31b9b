//! Names a cargo feature that a plan needs and the crate around it has not turned on.
//!
//! A `cfg` in a macro is read in the crate that expands it, so the choice is made here: each
//! feature's name stands for one of two macros.

/// `needs!(regex)` is nothing if that feature is on, and a compile error if it is off.
#[doc(hidden)]
#[macro_export]
macro_rules! __needs {
    ($feature:ident) => {
        $crate::generated::features::$feature!($feature);
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __feature_is_on {
    ($feature:ident) => {};
}

#[doc(hidden)]
#[macro_export]
macro_rules! __feature_is_off {
    ($feature:ident) => {
        ::std::compile_error!(::std::concat!(
            "this plan needs the `",
            ::std::stringify!($feature),
            "` feature of fml-runtime; add it to that dependency's `features` in Cargo.toml",
        ));
    };
}

macro_rules! features {
    ($($name:ident = $feature:literal),*) => {$(
        #[cfg(feature = $feature)]
        pub use crate::__feature_is_on as $name;
        #[cfg(not(feature = $feature))]
        pub use crate::__feature_is_off as $name;
    )*};
}

features!(
    cli = "cli",
    csv = "csv",
    dates = "dates",
    jmespath = "jmespath",
    js = "js",
    regex = "regex"
);
