%% Binaries and the bit syntax.
-module(survey_binaries).
-compile([export_all, nowarn_export_all]).
-type work() :: fun(() -> term()).

%% Appending 100 times to each of 100 binaries.
-spec append_small() -> work().
append_small() -> append(100, 100).

%% Appending to a binary 20,000 times.
-spec append_large() -> work().
append_large() -> append(20000, 1).

%% Matching 2,000 frames, each with a header of bit fields and a length.
-spec match_frames() -> work().
match_frames() ->
    Frames = <<<<1:1, 0:3, 2:4, 20:16, N:160>> || N <- lists:seq(1, 2000)>>,
    fun() -> [<<2000:160>> | _] = frames(Frames, []) end.

%% A binary comprehension over 20,000 bytes.
-spec comprehension() -> work().
comprehension() ->
    {Plain, Masked} =
        {binary:copy(<<1, 2, 3, 4>>, 5000), binary:copy(<<254, 253, 252, 251>>, 5000)},
    fun() -> Masked = <<<<(Byte bxor 255)>> || <<Byte>> <= Plain>> end.

%% binary:split/3 of 500 lines, and binary:match/2 in each.
-spec split_and_match() -> work().
split_and_match() ->
    Text = binary:copy(<<"content-type: text/html; charset=utf-8\r\n">>, 500),
    fun() ->
        Lines = binary:split(Text, <<"\r\n">>, [global, trim]),
        500 = length([{12, 2} = binary:match(Line, <<": ">>) || Line <- Lines])
    end.

%% erlang:iolist_to_binary/1 of 2,000 nested rows.
-spec flatten_iolist() -> work().
flatten_iolist() ->
    Rows =
        [[<<"<td>">>, integer_to_binary(N), [$\s, "items"], <<"</td>">>] || N <- lists:seq(1001, 3000)],
    fun() -> <<"<td>1001 items</td>", _:37981/binary>> = iolist_to_binary(Rows) end.

%% base64:encode/1 and base64:decode/1 of 20 kB.
-spec base64() -> work().
base64() ->
    Bytes = <<<<(erlang:phash2(N)):32>> || N <- lists:seq(1, 5000)>>,
    fun() -> Bytes = base64:decode(base64:encode(Bytes)) end.

-spec append(pos_integer(), pos_integer()) -> work().
append(Count, Binaries) ->
    Numbers = lists:seq(1, Count),
    Add = fun(N, Sofar) -> <<Sofar/binary, N:32, "text">> end,
    Size = 8 * Count,
    fun() ->
        [<<_:Size/binary>> = lists:foldl(Add, <<>>, Numbers) || _ <- lists:seq(1, Binaries)]
    end.

-spec frames(binary(), [binary()]) -> [binary()].
frames(<<1:1, _:3, 2:4, Size:16, Body:Size/binary, Rest/binary>>, Bodies) ->
    frames(Rest, [Body | Bodies]);
frames(<<>>, Bodies) ->
    Bodies.
