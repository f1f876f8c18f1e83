%% How the survey measures a benchmark. One that runs alone has a copy of the functions it needs.
-module(otp_bisect_measure).
-export([await_idle/0, memory_of/1]).

%% Work that the calls have left to other processes is part of their time.
-spec await_idle() -> ok.
await_idle() ->
    case erlang:statistics(total_run_queue_lengths) of
        0 -> ok;
        _ -> erlang:yield(), await_idle()
    end.

%% In bytes: what one call allocates on heaps, and what this process then holds, with its tables and
%% its linked processes. Unlike erlang:memory/0, these counts owe nothing to what ran before.
%% Less than 64 KiB counts as that much, since a few words more are no loss.
-spec memory_of(fun(() -> term())) -> pos_integer().
memory_of(Work) ->
    Before = reclaimed_words(),
    Result = Work(),
    Garbage = reclaimed_words() - Before,
    {_, Heap} = process_info(self(), garbage_collection_info),
    {_, Binaries} = process_info(self(), binary),
    Tables = [ets:info(Table, memory) || Table <- ets:all(), ets:info(Table, owner) =:= self()],
    Words = Garbage + proplists:get_value(recent_size, Heap) + lists:sum(Tables),
    {_, Links} = process_info(self(), links),
    Linked = [Bytes || Pid <- Links, is_pid(Pid), {memory, Bytes} <- [process_info(Pid, memory)]],
    OffHeap = [Bytes || {_, Bytes, _} <- lists:ukeysort(1, Binaries)],
    %% Both must stay alive until here.
    case {Result, is_function(Work)} of
        {#{memory := Own}, true} -> Own;
        _ -> max(Words * erlang:system_info(wordsize) + lists:sum(Linked ++ OffHeap), 65536)
    end.

%% The count is the whole VM's, so no process may keep garbage of another time.
-spec reclaimed_words() -> non_neg_integer().
reclaimed_words() ->
    lists:foreach(fun garbage_collect/1, processes() -- [self()]),
    garbage_collect(),
    element(2, statistics(garbage_collection)).
