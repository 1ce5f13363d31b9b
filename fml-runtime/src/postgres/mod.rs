//! Reaching a PostgreSQL server, for the collection and for the store.

mod address;
mod trust;

use tokio_postgres::Error;

pub(crate) use self::address::{Address, AddressError};
use crate::error::tool::with_causes;

/// The server's own words, which include its detail and hint.
pub(crate) fn explain(error: &Error) -> String {
    let words = error.as_db_error().map_or_else(|| with_causes(error), ToString::to_string);
    match words.contains("UnsupportedCertVersion") {
        true => "its certificate is of X.509 version 1, which cannot be verified; issue one that \
                 has a subjectAltName, or use sslmode=require without sslrootcert"
            .to_owned(),
        false => words,
    }
}
