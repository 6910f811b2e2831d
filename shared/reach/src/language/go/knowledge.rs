//! What Go and its standard library are known to do. Lists are space-separated.

use crate::language::Traits;

pub const TRAITS: Traits = Traits {
    constructor: None,
    call_member: Some("ServeHTTP"),
    has_global_namespace: false,
    exports_everything: false,
    embedding_extensions: "",
    reflective: false,
    runs_in_browser: false,
    interpreters: "gorun",
    loaded_without_import: "",
};

/// Types that have no methods and hold no code.
pub const BASIC_TYPES: &str = "bool byte rune string int int8 int16 int32 int64 uint uint8 uint16 uint32 uint64 uintptr \
    float32 float64 complex64 complex128";

pub const INTERFACE_TYPES: &str = "any error comparable";

/// Built-ins that neither return nor keep a tracked value, and that packages do not redefine.
pub const INERT: &str = "len cap complex real imag";

/// The parts of the standard library that can return a value of the caller's own types.
pub const GENERIC_PACKAGES: &str = "slices maps cmp iter unique weak";
pub const GENERIC_FUNCTIONS: &str = "OnceValue OnceValues";

/// Methods by which routers take a function as a handler.
pub const REGISTERING: &str =
    "Handle HandleFunc Get Post Put Patch Delete GET POST PUT PATCH DELETE Any Mount";

/// The methods of the standard library's interfaces, which it calls on values that it is given, by
/// their numbers of parameters and results. A method with another signature implements none of
/// them.
#[rustfmt::skip]
pub const PROTOCOL: &[(usize, usize, &str)] = &[
    (0, 0, "CloseIdleConnections Flush Lock Reset RuntimeError Signal SkipSpace Unlock"),
    (0, 1, "Addr BaseContext BlockSize Bounds Close CloseNotify CloseWrite ColorModel Columns Commit Common \
        ConnectionState Done Driver EnableFullDuplex End Err Error Flush FlushError Get GoString \
        HasNextResultSet HashFunc Header Int63 IsBoolFlag IsDir IsValid IsZero Len Level LocalAddr \
        LogValue ModTime Mode Name Network NextResultSet NonceSize NumInput Opaque Overhead Params Pop \
        Pos Public RemoteAddr Rollback RoundTripErr Size String Sum32 Sum64 Sys Temporary Timeout Type \
        Uint64 Underlying UnreadByte UnreadRune Unwrap Value"),
    (0, 2, "Accept Begin Clone Deadline Gname GobEncode Info LastInsertId MarshalBinary MarshalJSON \
        MarshalText Next Pop Precision ReadByte RowsAffected Stat SyscallConn Token Uname Value Width"),
    (0, 3, "Hijack ReadRune"),
    (0, 4, "RGBA"),
    (1, 0, "CancelRequest Error Open Push Put Seed Seek SetIV Stat WriteHeader"),
    (1, 1, "AfterFunc Alignof As CheckNamedValue ColumnConverter ColumnTypeDatabaseTypeName \
        ColumnTypeScanType ConstantTimeSum Control Convert Cookies Double Equal Flag GobDecode Inverse \
        Is MarshalJSONTo NewCBCDecrypter NewCBCEncrypter NewCTR Next Offsetsof Ping PublicSuffix Read \
        ReadRequestBody ReadRequestHeader ReadResponseBody ReadResponseHeader Reset ResetSession Scan \
        Set SetDeadline SetReadDeadline SetWriteDeadline Sizeof Sum Uint16 Uint32 Uint64 \
        UnmarshalBinary UnmarshalJSON UnmarshalJSONFrom UnmarshalText UnmarshalXMLAttr Value Visit \
        WithAttrs WithGroup Write WriteByte"),
    (1, 2, "AppendBinary AppendText ColumnTypeLength ColumnTypeNullable Connect ConvertValue Exec Get Glob \
        Import Lstat MarshalXMLAttr Open OpenConnector Peek Prepare Query Read ReadDir ReadFile \
        ReadFrom ReadLink Readdir RoundTrip ScalarBaseMult Stat Sub Unmarshal UnmarshalCompressed Write \
        WriteString WriteTo"),
    (1, 3, "ColumnTypePrecisionScale ReadFrom Start"),
    (1, 4, "Decompose"),
    (2, 0, "CryptBlocks Decrypt Encrypt Format Put PutUint16 PutUint32 PutUint64 ServeHTTP SetCookies Swap \
        XORKeyStream"),
    (2, 1, "Add AfterFunc AppendUint16 AppendUint32 AppendUint64 At ColorIndexAt Enabled Generate Handle \
        IsOnCurve Less MarshalXML Push Quantize RGBA64At Reset Scan ScanColumn UnmarshalXML \
        WriteRequest WriteResponse"),
    (2, 2, "BeginTx Double Exec ExecContext NewGCM Next PrepareContext Query QueryContext ReadAt ScalarMult \
        Seek Token WriteAt WriteString WriteTo"),
    (3, 0, "Set SetRGBA64"),
    (3, 2, "Decrypt ExecContext ImportFrom QueryContext ScalarMult Sign SignMessage"),
    (4, 0, "Draw"),
    (4, 1, "Compose Seal"),
    (4, 2, "Add CombinedMult Open"),
];

/// Names that a template is assumed to call with no argument. Any other may be given arguments.
pub const TEMPLATE_GETTERS: &str =
    "Error Unwrap String GoString Close Len Flush Name Size Type Err Done Token Public Params";

/// The member under which a package is found by the name in its `package` clause.
pub fn package_member(name: &str) -> String {
    format!("<package {name}>")
}

/// Directives that do not make their function callable from outside.
pub const INERT_DIRECTIVES: &str = "build generate embed debug fix noinline nosplit norace noescape \
    nocheckptr nointerface uintptrescapes uintptrkeepalive wasmimport systemstack nowritebarrier \
    nowritebarrierrec yeswritebarrierrec cgo_import_dynamic cgo_unsafe_args registerparams inline";
