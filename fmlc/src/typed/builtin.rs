//! The runtime's operators and functions.

macro_rules! builtins {
    ($($module:ident { $($name:ident = $function:ident,)* })*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Builtin { $($($name,)*)* }

        impl Builtin {
            /// Its module in `fml_runtime::generated`, and its name there.
            pub fn path(self) -> (&'static str, &'static str) {
                match self { $($(Self::$name => (stringify!($module), stringify!($function)),)*)* }
            }
        }
    };
}

builtins! {
    expr {
        Abs = abs, Add = add, All = all, Any = any, Bitand = bitand, Bitnand = bitnand,
        Bitnot = bitnot, Bitor = bitor, Bitshl = bitshl, Bitshr = bitshr, Bitushr = bitushr,
        Bitxor = bitxor, Ceil = ceil, Chunk = chunk, Concat = concat, Contains = contains,
        Count = count, Date = date, DateAdd = date_add, DateFormat = date_format,
        Divide = divide, Duration = duration, EndsWith = ends_with, Field = field,
        Filter = filter, Find = find, FindIndex = find_index, FindLast = find_last,
        FindLastIndex = find_last_index, First = first, Flatten = flatten, Float = float,
        Floor = floor, FromBase64 = from_base64, FromJson = from_json,
        FromPairs = from_pairs, Get = get, GroupBy = group_by, HasPrefix = has_prefix,
        HasSuffix = has_suffix, Index = index, IndexOf = index_of, Int = int, IsIn = is_in,
        Join = join, Keys = keys, Last = last, LastIndexOf = last_index_of, Len = len,
        Lower = lower, Map = map, Matches = matches, Max = max, Mean = mean,
        Median = median, Method = method, Min = min, Multiply = multiply, Negate = negate,
        None = none, Now = now, Object = object, One = one, Plus = plus, Power = power,
        Range = range, Reduce = reduce, Remainder = remainder, Repeat = repeat,
        Replace = replace, Reverse = reverse, Round = round, Slice = slice, Sort = sort,
        SortBy = sort_by, Split = split, SplitAfter = split_after, StartsWith = starts_with,
        String = string, Subtract = subtract, Sum = sum, Take = take, Timezone = timezone,
        ToBase64 = to_base64, ToJson = to_json, ToPairs = to_pairs, Trim = trim,
        TrimPrefix = trim_prefix, TrimSuffix = trim_suffix, TypeOf = type_of, Uniq = uniq,
        Upper = upper, Values = values,
    }
    go {
        GoEq = eq, GoHtml = html, GoIndex = index, GoJs = js, GoPrint = print,
        GoPrintf = printf, GoPrintln = println, GoSlice = slice, GoUrlquery = urlquery,
    }
}
