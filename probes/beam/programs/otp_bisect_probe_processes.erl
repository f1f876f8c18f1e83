%% What each process holds at the end of the run, and how much of it a collection frees.
-module(otp_bisect_probe_processes).

-export([start/0, report/2, kind/1]).

-record(holding, {pid, memory, messages, binaries}).

-define(ROWS, 10).
%% A block freed on another scheduler than its own is given back a little later.
-define(SETTLE_MS, 30).

-spec start() -> nothing.
start() -> nothing.

-spec report(nothing, otp_bisect_probe:moment()) -> [otp_bisect_probe:line()].
report(nothing, running) ->
    Holdings = holdings(workload_processes()),
    held(Holdings) ++ biggest(Holdings);
report(nothing, finished) ->
    Before = holdings(workload_processes()),
    Lines = held(Before) ++ biggest(Before),
    Kinds = maps:from_list([{Pid, kind(Pid)} || #holding{pid = Pid} <- Before]),
    BinariesBefore = otp_bisect_probe_totals:memory([binary]),
    lists:foreach(fun erlang:garbage_collect/1, maps:keys(Kinds)),
    receive after ?SETTLE_MS -> ok end,
    BinariesAfter = otp_bisect_probe_totals:memory([binary]),
    Pairs = [{Old, New} || #holding{pid = Pid} = Old <- Before, New <- holdings([Pid])],
    Lines ++ binaries(BinariesBefore, BinariesAfter) ++ heaps(Pairs) ++ by_kind(Pairs, Kinds).

%% What a person would call this process: its name, else the function that it was started in.
-spec kind(pid()) -> atom() | mfa().
kind(Pid) ->
    case process_info(Pid, [registered_name, initial_call, current_function]) of
        undefined -> exited;
        [{_, Name} | _] when is_atom(Name) -> Name;
        [_, {_, {proc_lib, _, _}}, _] -> proc_lib:translate_initial_call(Pid);
        [_, {_, {erlang, apply, 2}}, {_, Current}] -> Current;
        [_, {_, Initial}, _] -> Initial
    end.

workload_processes() ->
    {links, Recorders} = process_info(self(), links),
    processes() -- [self() | Recorders].

holdings(Pids) ->
    [
        #holding{
            pid = Pid,
            memory = Memory,
            messages = Messages,
            binaries = lists:sum([Size || {_, Size, _} <- lists:ukeysort(1, Binaries)])
        }
     || Pid <- Pids,
        [{_, Memory}, {_, Messages}, {_, Binaries}] <-
            [process_info(Pid, [memory, message_queue_len, binary])]
    ].

held(Holdings) ->
    [
        {level, [processes], count, length(Holdings)},
        {level, [processes, memory], bytes, sum(#holding.memory, Holdings)},
        {level, [mailbox, waiting], count, sum(#holding.messages, Holdings)}
    ].

biggest(Holdings) ->
    Tables = [
        {by_memory, #holding.memory},
        {by_mailbox, #holding.messages},
        {by_binaries, #holding.binaries}
    ],
    [
        {row, Table, [kind(Pid), Pid, Memory, Messages, Binaries]}
     || {Table, Field} <- Tables,
        #holding{pid = Pid, memory = Memory, messages = Messages, binaries = Binaries} = Holding <-
            lists:sublist(lists:reverse(lists:keysort(Field, Holdings)), ?ROWS),
        element(Field, Holding) > 0
    ].

binaries([{binary, Before}], [{binary, After}]) ->
    [
        {level, [binaries, garbage], bytes, max(0, Before - After)},
        {level, [binaries, live], bytes, After}
    ];
binaries([], []) ->
    [].

heaps(Pairs) ->
    Live = lists:sum([live(Pair) || Pair <- Pairs]),
    Held = lists:sum([Old#holding.memory || {Old, _} <- Pairs]),
    [
        {level, [processes, garbage], bytes, Held - Live},
        {level, [processes, live], bytes, Live},
        {level, [processes, live_each], bytes, Live div length(Pairs)}
    ].

%% A collection gives a hibernating process a heap again, which is our doing.
live({Old, New}) -> min(Old#holding.memory, New#holding.memory).

by_kind(Pairs, Kinds) ->
    Add = fun({Old, New} = Pair, Sums) ->
        Own = [1, Old#holding.memory, live(Pair), Old#holding.binaries, New#holding.binaries],
        Merge = fun(Sum) -> lists:zipwith(fun erlang:'+'/2, Sum, Own) end,
        maps:update_with(maps:get(Old#holding.pid, Kinds), Merge, Own, Sums)
    end,
    Sorted = lists:sort([
        {-(Memory + Binaries), [Kind | Sums]}
     || {Kind, [_, Memory, _, Binaries, _] = Sums} <- maps:to_list(lists:foldl(Add, #{}, Pairs))
    ]),
    [{row, by_kind, Cells} || {_, Cells} <- lists:sublist(Sorted, ?ROWS)].

sum(Field, Holdings) -> lists:sum([element(Field, Holding) || Holding <- Holdings]).
